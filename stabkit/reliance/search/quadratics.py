"""All that the search knows of a model class: two quadratics and at most one limit."""

from dataclasses import dataclass

from stabkit._numerics.linalg import Array, Mask

# The two ends of a range, as the signs that turn each into a minimum.
LOWER, UPPER = 1, -1


@dataclass(eq=False)
class Quadratic:
    """The function z'Qz - 2q'z + c."""

    Q: Array
    q: Array
    c: float

    def __call__(self, z: Array) -> float:
        return float(z @ (self.Q @ z - 2 * self.q)) + self.c

    def gradient(self, z: Array) -> Array:
        return 2 * (self.Q @ z - self.q)

    def along(self, basis: Array) -> "Quadratic":
        """The same function of u, where z = basis @ u."""
        return Quadratic(basis.T @ self.Q @ basis, self.q @ basis, self.c)

    def __add__(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(self.Q + other.Q, self.q + other.q, self.c + other.c)

    def __sub__(self, other: "Quadratic") -> "Quadratic":
        return self + -1 * other

    def __rmul__(self, factor: float) -> "Quadratic":
        return Quadratic(factor * self.Q, factor * self.q, factor * self.c)


@dataclass(frozen=True, eq=False)
class Affine:
    """The vector a + Az, as a function of z. It can be handled like a vector."""

    a: Array
    A: Array
    # Leaves `array @ affine` and `array - affine` to the methods below.
    __array_ufunc__ = None

    def __call__(self, z: Array) -> Array:
        return self.a + self.A @ z

    def __getitem__(self, entries: Mask) -> "Affine":
        return Affine(self.a[entries], self.A[entries])

    def __add__(self, other: "Affine") -> "Affine":
        return Affine(self.a + other.a, self.A + other.A)

    def __rsub__(self, vector: Array) -> "Affine":
        return Affine(vector - self.a, -self.A)

    def __rmul__(self, factor: float) -> "Affine":
        return Affine(factor * self.a, factor * self.A)

    def __rmatmul__(self, matrix: Array) -> "Affine":
        return Affine(matrix @ self.a, matrix @ self.A)

    def __matmul__(self, other: "Affine") -> Quadratic:
        return Product(self, other)


class Product(Quadratic):
    """The quadratic u(z)'v(z), evaluated as written so that less cancels."""

    def __init__(self, u: Affine, v: Affine) -> None:
        half = u.A.T @ v.A / 2
        super().__init__(half + half.T, -(v.a @ u.A + u.a @ v.A) / 2, float(u.a @ v.a))
        self.u, self.v = u, v

    def __call__(self, z: Array) -> float:
        return float(self.u(z) @ self.v(z))


@dataclass(frozen=True, eq=False)
class SumOfSquares:
    """The function constant + |scales * z - targets|², in which nothing cancels."""

    scales: Array
    targets: Array
    constant: float

    def __call__(self, z: Array) -> float:
        misfit = self.scales * z - self.targets
        return self.constant + float(misfit @ misfit)

    def gradient(self, z: Array) -> Array:
        return 2 * self.scales * (self.scales * z - self.targets)


@dataclass(frozen=True, eq=False)
class Quadratics:
    """A model class and a group of columns, in coordinates z.

    Attributes
    ----------
    e_orig, cost
        The loss, and what switching adds to it: e_switch - e_orig. To compare two
        groups, the cost is the difference of theirs.
    r
        The class is z'z <= r. With None there is no limit, and e_orig grows by z'z.
    best
        The z of least e_orig; the shortest, if there are several.
    free_intercept
        Whether a model may also add any amount to e_orig, at no change in the cost.
    unbounded
        The ends that are infinite, through further directions that add no loss.
    """

    e_orig: SumOfSquares
    cost: Quadratic
    r: float | None
    best: Array
    free_intercept: bool = False
    unbounded: frozenset[int] = frozenset()

    def reliance(self, z: Array) -> float:
        return 1 + self.cost(z) / self.e_orig(z)

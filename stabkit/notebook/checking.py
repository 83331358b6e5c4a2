"""Look over a table that came from a file, before anything is fitted to it.

Nothing here mends a table: 1,234 and 01/02/2024 have two readings each, and only the
file's owner knows which is meant.
"""

import difflib
import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe

# A value is far out at so many median absolute deviations from the median: 17 standard
# deviations of a normal column. A likely code, such as 999, is doubted sooner.
FAR, FAR_FOR_A_CODE = 25, 5
CODES = [sign * (10**digits - 1) for sign in (1, -1) for digits in range(1, 10)]
# A total may differ by this share from the sum of the rounded values above it.
ROUNDING = 1e-3
# With fewer rows, a value can be the sum of the others, or all can differ, by chance.
ENOUGH = 20
# If more rows than this repeat without their labels, too few columns are left to tell.
CHANCE = 0.6
SUMMARY = re.compile(r"\s*((grand |sub-?)?totals?|sum|average|mean)\W*", re.I)
IDENTIFIER = re.compile(r"(?:^|[\W_])(?:id|Id|ID)$|[a-z]I[dD]$")
SEPARATORS = ";\t|,"
CURRENCY = r"(?:[A-Z]{0,2}[$£€¥₹]|USD|EUR|GBP|CHF|JPY|kr\.?|Rs\.?)"
DIGITS = r"[\d.,'’\s]*\d\.?(?:[eE][-+]?\d+)?"
NUMBER = re.compile(rf"[-+−(<>]?{CURRENCY}?\s?[-+−(]?{DIGITS}\s?(?:%|{CURRENCY})?[-)]?")
WITH_UNIT = re.compile(rf"-?{DIGITS}\s?([^\W\d][\w/²³]{{0,7}}|°[CF]?)")
MONTH = (
    r"(?:(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
    r"(?:r?uary|ch|il|e|y|ust|e?mber|ober|\.)?)"
)
DATE = re.compile(
    r"(?:\d{1,4}[-/]\d\d?[-/]\d{1,4}|\d\d?\.\d\d?\.(?:\d\d){1,2}|\d{4}\.\d\d?\.\d\d?"
    r"|(?:19|20)\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d|(?:19|20)\d\d[01]\d[0-3]\d"
    rf"|(?:\w+,? )?(?:\d\d?\w{{0,2}}[- ])?{MONTH}[- ](?:\d\d?\w{{0,2}},? )?\d{{2,4}})"
    r"(?:[ T]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
# So few values, such as "1 bed" to "5 bed", do no harm as the levels of a category.
FEW = 10
# A column's kind is judged from this many of its different values.
SAMPLED = 1000


def check_table(
    table: Any,
    target: Hashable,
    *,
    ignore: Iterable[Hashable] = (),
    categories: Iterable[Hashable] = (),
) -> list[str]:
    """Refuse a table that was read wrongly, and list doubts about it (chapter 17).

    It doubts dates held as text, a totals row, a value far from the rest of its column,
    points that may mark thousands, an identifier, a level spelt in several ways, and
    repeated rows. These are rules of thumb, so a doubt may be groundless, and a table
    with none may still be wrong. The table is not changed.

    Parameters
    ----------
    table : pandas DataFrame
        As `pandas.read_csv` returned it. The messages name that function's options.
    target : column name
        The numbers to predict. Rows that have none are not checked.
    ignore : column names
        Columns that will not be used.
    categories : column names
        Columns that hold labels, even if those look like numbers or dates.

    Returns
    -------
    list of str
        Each doubt, with its cure. The wording may change between releases.

    Raises
    ------
    ValueError
        If a named column is missing, if numbers were read as text, or if the target
        is not numbers.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"stars": [1, 2, 4, 5, 999], "price": [8, 9, 9, 12, 10]})
    >>> (doubt,) = check_table(table, "price")
    >>> print(doubt.split(",")[0])
    The column 'stars' has 999 in row 4
    """
    if not is_pandas_dataframe(table) or not table.columns.is_unique:
        raise TypeError("table must be a pandas DataFrame whose columns' names differ.")
    ignore, categories = _as_list(ignore), _as_list(categories)
    _require_columns(table, [target, *ignore, *categories])
    if target in ignore + categories:
        raise ValueError(f"Take the target, {target!r}, out of ignore and categories.")

    rows = table.dropna(subset=[target]).infer_objects()
    if rows.empty:
        raise ValueError(f"The target {target!r} is empty. Check its name, and sep.")
    used = rows.drop(columns=ignore)
    for name, column in used.items():
        if column.dtype.kind == "O" and name not in categories:
            _refuse_numbers_as_text(column)
    if rows[target].dtype.kind not in "biuf":
        raise ValueError(
            f"The target {target!r} does not hold numbers. For a yes/no outcome, name "
            "its two words in true_values and false_values."
        )

    doubts = [*_totals(rows, target)]
    for name, column in used.items():
        for doubt in _doubts(column.dropna(), name in categories, name == target):
            doubts.append(f"The column {name!r} {doubt}")
    return [*doubts, *_repeats(used, target)]


def _as_list(names: Iterable[Hashable]) -> list[Hashable]:
    return [names] if isinstance(names, str) else list(names)


def _require_columns(table: Any, names: Iterable[Hashable]) -> None:
    """Raise if a name is no column, and say what most likely went wrong."""
    header = [str(name) for name in table.columns]
    by_lower_case = {text.lower(): text for text in header}
    for name in names:
        if name in table.columns:
            continue
        marks = [m for m in SEPARATORS for text in header if _joins(m, name, text)]
        if marks:
            cure = f"The header was not split. Read the file with sep={marks[0]!r}"
        elif close := difflib.get_close_matches(str(name).lower(), by_lower_case, n=1):
            meant = by_lower_case[close[0]]
            cure = f"Did you mean {meant!r}? If not, check sep and skiprows"
        else:
            cure = (
                "If those are not your columns, give the separator as sep, the "
                "number of lines above the header as skiprows, or, if there is no "
                "header, a list of names"
            )
        raise ValueError(f"No column {name!r} among {header[:20]}. {cure}.")


def _joins(mark: str, name: Hashable, text: str) -> bool:
    return mark in text and str(name) in [part.strip('" ') for part in text.split(mark)]


def _refuse_numbers_as_text(column: Any) -> None:
    """Raise if a column of text is really one of numbers."""
    if _mostly(DATE, column):
        return
    if _mostly(NUMBER, column):
        example, cure = _why_not_numbers(column)
    elif example := _with_shared_unit(column):
        cure = "Remove the unit in the file, or with converters"
    else:
        return
    raise ValueError(
        f"The column {column.name!r} holds numbers, but was read as text because of "
        f"{example!r}. {cure}. If it holds only labels, list it in categories or "
        "in ignore."
    )


def _mostly(pattern: re.Pattern[str], column: Any) -> bool:
    """Whether most of a column's different values fit the pattern."""
    values = _some_values(column)
    return sum(bool(pattern.fullmatch(value)) for value in values) > len(values) / 2


def _some_values(column: Any) -> list[str]:
    return [str(value).strip() for value in column.dropna().unique()[:SAMPLED]]


def _with_shared_unit(column: Any) -> str:
    values = _some_values(column)
    found = [match for value in values if (match := WITH_UNIT.fullmatch(value))]
    shared = len({match[1] for match in found}) == 1
    return found[0][0] if shared and len(found) > max(FEW, len(values) / 2) else ""


def _why_not_numbers(column: Any) -> tuple[str, str]:
    """A value that pandas cannot have taken for a number, and what to do about it."""
    cells = column.dropna().drop_duplicates().astype(str)
    for row, cell in cells.items():
        if not NUMBER.fullmatch(cell.strip()):
            return cell, (
                f"If that marks a missing value, pass na_values=[{cell!r}]. If its "
                f"row, {row}, is a total, a note or a second header, leave it out "
                "with skipfooter or skiprows"
            )
    marks = (
        "pass decimal=',' if a comma is the decimal point, and thousands=',' "
        "(or '.', or ' ') for the mark between groups of digits"
    )
    for cell in cells:
        if signs := re.findall(r"(?![eE][-+]?\d)[^-+\d.,'’\s]+|-$", cell):
            return cell, (
                f"Remove {signs[0]!r} in the file, by formatting its cells as plain "
                f"numbers, or with converters. Then {marks}"
            )
    if grouped := [cell for cell in cells if re.search(r"[,'’]|\d\s\d|\..*\.", cell)]:
        return grouped[0], f"In the options, {marks}"
    return cells.iloc[0], (
        "If it is named in parse_dates, dtype or converters, take it out: dates that "
        f"were saved as day counts need no parsing. Otherwise, {marks}"
    )


def _doubts(column: Any, is_category: bool, is_target: bool) -> Iterator[str]:
    kind = column.dtype.kind
    if kind == "O":
        yield from _spellings(column)
    if is_category or column.empty:
        return
    if kind in "Oiu" and not is_target and _mostly(DATE, column):
        yield (
            f"holds dates, such as {str(column.iloc[0])!r}, that were not read as "
            f"dates. Pass parse_dates=[{column.name!r}] and a date_format that fits "
            "every row, such as '%d/%m/%Y' or '%Y-%m-%d'."
        )
    elif kind in "iuf":
        values = column.astype(float)
        values = values[np.isfinite(values)]
        yield from _points_for_thousands(values)
        yield from _far_values(values)
        if not is_target and _is_identifier(values):
            yield "may only number the rows. If so, list it in ignore."


def _totals(rows: Any, target: Hashable) -> Iterator[str]:
    """A row that is labelled as a summary, or whose target is the sum of the rest."""
    y = rows[target].to_numpy(float)
    y = np.where(np.isfinite(y), y, 0)
    found = np.isclose(y, y.sum() - y, rtol=ROUNDING, atol=0) & (y != 0)
    found &= len(y) >= ENOUGH and abs(y) == abs(y).max()
    for _, column in rows.items():
        if column.dtype.kind == "O":
            words = [v for v in column.unique() if SUMMARY.fullmatch(str(v))]
            labelled = column.isin(words).to_numpy()
            # "Average" in many rows is a level, as in a rating.
            found |= labelled & (labelled.sum() <= max(1, len(y) / ENOUGH))
    if found.any():
        yield (
            f"Row {rows.index[found][0]} looks like a row of totals or averages. "
            "Delete such rows, or pass skipfooter=1 and engine='python' to leave out "
            "the file's last line."
        )


def _far_values(values: Any) -> Iterator[str]:
    # Each value counts once, so that a code in many rows is still far out.
    distinct = values.drop_duplicates()
    deviation = (distinct - distinct.median()).abs()
    limit = np.where(distinct.isin(CODES), FAR_FOR_A_CODE, FAR) * deviation.median()
    if len(far := distinct[deviation > limit]):
        first = far.abs().to_numpy().argmax()
        value, others = far.iloc[first], values.isin(far).sum() - 1
        yield (
            f"has {value:.12g} in row {far.index[first]}, far from its median of "
            f"{values.median():.4g}{f' (as are {others} more rows)' if others else ''}"
            f". Correct a slip in the file. If it stands for a missing value, pass "
            f"na_values={{{values.name!r}: [{value:.12g}]}}. If it is real, a "
            "logarithm may suit the column."
        )


def _points_for_thousands(values: Any) -> Iterator[str]:
    """With the point misread, 950 and 1.200 are whole hundreds and small decimals."""
    hundreds, small = values[values >= 100], values[values < 100]
    if (
        len(hundreds) > 1
        and (hundreds % 1 == 0).all()
        and (small % 1 != 0).sum() > len(small) / 2
        and small.round(3).equals(small)
        and 1 <= small.min() <= hundreds.max() < 1000
    ):
        yield (
            f"has both {hundreds.max():g} and {small.min():.3f}. If the point marks "
            "thousands, pass thousands='.' and decimal=','."
        )


def _is_identifier(values: Any) -> bool:
    """Whole numbers that hardly repeat, and that count up or are named as an ID."""
    count = values.nunique()
    if count < max(ENOUGH, 0.8 * len(values)) or (values % 1 != 0).any():
        return False
    consecutive = values.max() - values.min() < 1.2 * count
    named = bool(IDENTIFIER.search(str(values.name)))
    return bool(consecutive or named or values.is_monotonic_increasing)


def _spellings(column: Any) -> Iterator[str]:
    spellings: dict[str, list[str]] = {}
    for level in map(str, column.unique()):
        spellings.setdefault(" ".join(level.casefold().split()), []).append(level)
    if alike := [levels for levels in spellings.values() if len(levels) > 1]:
        yield (
            f"has levels that differ only in case or spaces, such as {alike[0][:4]}. "
            f"To merge them, pass converters={{{column.name!r}: lambda text: "
            "' '.join(text.lower().split()) or None}."
        )


def _repeats(rows: Any, target: Hashable) -> Iterator[str]:
    """Rows that agree in every column, apart from any that label each row afresh."""
    inputs = rows.drop(columns=[target])
    labels = [name for name, column in inputs.items() if _may_label_rows(column)]
    rest = rows.drop(columns=labels)
    if len(labels) == inputs.shape[1] or rest.duplicated().mean() > CHANCE:
        rest = rows
    if (repeated := rest.duplicated()).any():
        exact = repeated.sum() == rows.duplicated().sum()
        apart = "" if exact else f" in all but {labels}"
        cure = "" if exact else "list those columns in ignore, and "
        yield (
            f"{repeated.sum()} of the {len(rows)} rows repeat an earlier row{apart}; "
            f"the first is row {rows.index[repeated][0]}. If they were entered twice, "
            f"{cure}drop the repeats (in chapter 17, set drop_repeats = True)."
        )


def _may_label_rows(column: Any) -> bool:
    """Whether a column has a new value for each row, and is not a fine measurement."""
    is_fractional = column.dtype.kind == "f" and (column.dropna() % 1 != 0).any()
    return bool(column.nunique() == len(column) >= ENOUGH and not is_fractional)

"""The names in a piece of text: its symbols, its terms and its equations' anchors."""

import re

from bs4 import Tag

GREEK = (
    "alpha|beta|gamma|delta|epsilon|eta|theta|kappa|lambda|mu|nu|xi|rho|sigma|tau|"
    "phi|varphi|psi|omega|ell|Delta|Lambda|Sigma|Pi"
)
SYMBOL = re.compile(
    r"(?P<accent>\\(?:hat|bar|tilde) ?)?"
    rf"(?P<letter>\\(?:mathrm|mathcal)\{{\w+\}}|\\(?:{GREEK})(?![a-z])|[A-Za-z])"
    r"(?:_(?P<subscript>\{(?:[^{}]|\{[^{}]*\})*\}|\\[a-z]+|\w))?"
    r"(?P<mark>\^\\dagger|'(?=\())?"
    # Words and other commands are matched too, so that their letters are passed over.
    r"|\\(?:text|begin|end|operatorname|mathbb)\{[^}]*\}|\\[A-Za-z]+"
)
INDEX = re.compile(r"\{?[ijkt1-9]*\}?|\\pm")
# The whole book uses these in one way, so no deck stops to explain them.
FAMILIAR = {*"xynijdfwkXIS", r"\mathcal{H}"}
# Italics that stress a word, and define nothing.
STRESS = {
    *("all", "any", "every", "no", "none", "not", "one", "two", "both", "a", "at"),
    *("has", "why", "new", "nearly", "model", "data", "best", "other", "true", "sum"),
    *("input", "output", "size", "kind", "linear", "pair", "row", "columns", "part"),
    *("minus", "prediction", "independent", "unbiased"),
}


def symbols(tex: str) -> set[str]:
    r"""The symbols in a formula. An index makes no new symbol, but a name does.

    >>> sorted(symbols(r"r_i \le \kappa / \lambda_{\min}"))
    ['\\kappa', '\\lambda_{\\min}', 'r']
    """
    found = set()
    for match in SYMBOL.finditer(tex):
        accent, letter, subscript, mark = match.groups(default="")
        name = "" if INDEX.fullmatch(subscript) else f"_{subscript}"
        found.add(accent + letter + name + mark)
    return found - FAMILIAR - {""}


def symbols_in(tag: Tag) -> set[str]:
    return symbols(" ".join(formula.get_text() for formula in tag.select(".math")))


def introduces(tag: Tag, kind: str) -> set[str]:
    """The names that this text explains, if it is the first to have them."""
    anchors = {f"#{anchor['id']}" for anchor in tag.select("a[id^='eq-']")}
    if kind not in ("prose", "definition", "result"):
        return anchors
    terms = {term.get_text().lower() for term in tag.select("em")} - STRESS
    terms |= set(re.findall(r"<strong>The (\w+)</strong>", str(tag)))
    return anchors | symbols_in(tag) | {f"*{term}" for term in terms}


def uses(tag: Tag, kind: str, names: set[str]) -> set[str]:
    """Those of the names that this text counts on."""
    links = {str(link["href"]) for link in tag.select("a[href^='#eq-']")}
    if kind == "answer":  # Its terms, shown beforehand, could hint at it.
        return links
    words = re.sub(r"\\\(.*?\\\)|\\\[.*?\\\]", "", tag.get_text().lower(), flags=re.S)
    terms = {
        name
        for name in names
        if name[0] == "*" and re.search(rf"\b{re.escape(name[1:])}s?\b", words)
    }
    return links | symbols_in(tag) | terms

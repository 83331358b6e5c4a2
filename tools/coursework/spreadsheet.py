"""Keep text safe in a spreadsheet, and recognise text that one has changed."""

import re
import unicodedata
from decimal import Decimal
from itertools import product

TEXT_LIMIT = 30_000  # Spreadsheets cut a longer cell short.
# What spreadsheets take a file with no BOM to be, on Windows and on a Mac.
MISREADINGS = ("cp1252", "latin-1", "cp1250", "cp1251", "mac-roman")
NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d{1,2})?", re.ASCII)
Row = dict[str, str]


def as_text(text: str) -> str:
    """Stop a spreadsheet from taking a student's words for a formula."""
    text = text.strip()[:TEXT_LIMIT].encode(errors="replace").decode()
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def from_text(text: str) -> str:
    return re.sub(r"^'(?=[-=+@])", "", "\n".join(text.strip().splitlines()))


def as_shown(text: str) -> str:
    return from_text(as_text(text))


def could_become(real: str, shown: str) -> bool:
    """Whether opening and saving a table can turn the text `real` into `shown`."""
    if NUMBER.fullmatch(real) and NUMBER.fullmatch(shown):
        a, b = (Decimal(text.replace(",", ".")) for text in (real, shown))
        # A long number is rounded to the digits that fit: 1.23457E+11.
        last_digit = int(b.as_tuple().exponent)
        return a == b or (last_digit > 0 and 2 * abs(a - b) <= 10**last_digit)
    if real.isascii():
        return real.split() == shown.split()
    forms = {real, unicodedata.normalize("NFD", real)}
    for form, code in product(list(forms), MISREADINGS):
        forms.add(form.encode(errors="replace").decode(code, errors="replace"))
        forms.add(form.encode(code, errors="replace").decode(code))
    forms.add(real.encode("ascii", errors="replace").decode())
    spellings = shown.split(), unicodedata.normalize("NFC", shown).split()
    return any(form.split() in spellings for form in forms)

"""Recognise names that a spreadsheet has changed, such as 0012345 saved as 12345."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from itertools import product
from pathlib import PurePosixPath

from tools.coursework.table import Row, from_text

# What spreadsheets take a file with no BOM to be, on Windows and on a Mac.
MISREADINGS = ("cp1252", "latin-1", "cp1250", "cp1251", "mac-roman")
NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d{1,2})?", re.ASCII)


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


def owner(row: Row) -> str:
    """The student as the row's file name has it, where no number gets tidied up."""
    path = PurePosixPath(from_text(row["file"]).split(" | ")[0])
    return path.parts[0] if len(path.parts) > 1 else path.stem


def students_of(
    rows: list[Row], certain: Collection[str], seen: Collection[str]
) -> list[list[str]]:
    """For each row, every student whom it could be about.

    The `certain` names come from folders. Those `seen` in a table may be garbled too.
    """
    listed = {(from_text(row["student"]), row["set"]) for row in rows}
    numbers = set(filter(NUMBER.fullmatch, map(owner, rows)))
    certain = {*certain, *(numbers.intersection(seen) if seen else numbers)}
    names = {*certain, *seen}

    def candidates(row: Row) -> list[str]:
        shown, filed = from_text(row["student"]), owner(row)
        if filed in certain and could_become(filed, shown):
            return [filed]
        # A student who has a row under the right name is not the one in this row.
        absent = {name for name in names if (name, row["set"]) not in listed}
        if filed in absent and shown not in certain:
            return [filed]
        matches = sorted(name for name in absent if could_become(name, shown))
        return [shown, *matches] if shown in certain else matches or [shown]

    return [candidates(row) for row in rows]

"""How files write numbers and dates, and which option reads each way of writing.

A cure is set in backquotes, so that the reader knows just what to paste.
"""

import re
from typing import Any

CURRENCY = r"(?:[A-Z]{0,2}[$£€¥₹]|USD|EUR|GBP|CHF|JPY|kr\.?|Rs\.?)"
DIGITS = r"[\d.,'’\s]*\d\.?(?:[eE][-+]?\d+)?"
NUMBER = re.compile(rf"[-+−(<>]?{CURRENCY}?\s?[-+−(]?{DIGITS}\s?(?:%|{CURRENCY})?[-)]?")
WITH_UNIT = re.compile(rf"-?{DIGITS}\s?([^\W\d][\w/²³]{{0,7}}|°[CF]?)")
SIGN = re.compile(r"\s*(?![eE][-+]?\d)[^-+\d.,'’\s]+(?:\.|\d$(?<=m\d))?\s*|-$")
# The marks between groups of digits. Two of the spaces are of the non-breaking kind.
THOUSANDS = [None, ",", ".", "'", "’", " ", "\u00a0", "\u202f"]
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
# Each of these is followed by a year, and perhaps by a time.
DAYS = ["%d/%m/", "%m/%d/", "%d.%m.", "%m.%d.", "%d-%m-", "%m-%d-", "%m/"]
DAYS += ["%d-%b-", "%d %b ", "%d %B ", "%b %d, ", "%B %d, ", "%b ", "%B "]
TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
# So few values, such as "1 bed" to "5 bed", do no harm as the levels of a category.
FEW = 10
# A column's kind is judged from this many of its different values.
SAMPLED = 1000
OR_LABELS = "If it holds only labels, list it in categories or in ignore."


def cure(**options: Any) -> str:
    """The options as they would be typed, less any that is None."""
    return f"`{', '.join(f'{k}={v!r}' for k, v in options.items() if v is not None)}`"


def mostly(pattern: re.Pattern[str], column: Any) -> bool:
    """Whether most of a column's different values fit the pattern."""
    cells = _cells(column).iloc[:SAMPLED]
    return bool(cells.str.fullmatch(pattern).sum() > len(cells) / 2)


def are_numbers(cells: Any, decimal: str, thousands: str | None) -> bool:
    """Whether every cell is a number with these marks, each in its proper place.

    pandas drops a thousands mark wherever it stands, so that 80,4 becomes 804.
    """
    whole = r"\d*"
    if thousands:
        mark = re.escape(thousands)
        whole += rf"|[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}}"
    fraction = rf"(?:{re.escape(decimal)}\d*)?(?:[eE][-+]?\d+)?"
    number = re.compile(rf"(?=\W*\d)[-+]?(?:{whole}){fraction}")
    return all(map(number.fullmatch, cells.dropna()))


def as_dates(cells: Any, form: str) -> Any:
    """The dates in UTC, with a missing value wherever the format does not fit."""
    import pandas as pd

    dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    return dates.dt.tz_localize(None)


def date_formats(column: Any) -> list[str]:
    """The usual formats that fit the most of a column's values, if any fits one."""
    cells = _cells(column).iloc[:SAMPLED]
    if as_dates(cells, "ISO8601").count() > len(cells) / 2:
        return ["ISO8601"]
    forms = [
        day + year + time for day in DAYS for year in ("%Y", "%y") for time in TIMES
    ]
    fitted = {form: as_dates(cells, form).count() for form in forms}
    return [form for form in forms if fitted[form] == max(fitted.values()) > 0]


def date_cure(column: Any) -> str:
    cures = [
        cure(parse_dates=[column.name], date_format=form)
        for form in date_formats(column)
    ]
    if len(cures) == 2:
        return f"If the day comes first, pass {cures[0]}. Otherwise pass {cures[1]}."
    if cures:
        return f"Pass {cures[0]}."
    return "Write them as 2024-01-31 in the file, or pass parse_dates and date_format."


def stray_cure(column: Any, strays: Any) -> str:
    """What to do about the cells that are not of their column's kind."""
    row = strays.index[0]
    if row == column.index[-1]:
        skip = cure(skipfooter=1, engine="python")
        return f"If that last row is a total or a note, pass {skip}"
    if strays.iloc[0] == column.name:
        return f"Row {row} repeats the header, so delete it in the file"
    missing = cure(
        na_values=list(column[column.index.isin(strays.index)].unique()[:FEW])
    )
    other = f"If not, mend row {row} in the file"
    if row == column.index[0]:
        other = "If that first row holds units, delete it in the file"
    return f"If it marks a missing value, pass {missing}. {other}"


def refuse_numbers_as_text(table: Any) -> None:
    """Raise if a column of this table, which is all text, is really one of numbers."""
    dates = [name for name in table if mostly(DATE, table[name])]
    others = [column for name, column in table.items() if name not in dates]
    if not (columns := [c for c in others if mostly(NUMBER, c) or _has_unit(c)]):
        return
    column, cells = columns[0], _cells(columns[0])
    strays = cells[~cells.str.fullmatch(WITH_UNIT if _has_unit(column) else NUMBER)]
    if len(strays):
        example, advice = strays.iloc[0], stray_cure(column, strays)
    elif len(signed := cells[cells.str.contains(SIGN)]):
        example = signed.iloc[0]
        advice = _sign_cure(cells, SIGN.findall(example)[0])
    else:
        example = max(cells, key=lambda cell: len(re.findall(r"\D", cell)))
        advice = _marks_cure([_cells(c) for c in columns], dates)
    raise ValueError(
        f"The column {column.name!r} holds numbers, but was read as text because of "
        f"{example!r}. {advice}. {OR_LABELS}"
    )


def _cells(column: Any) -> Any:
    """A column's different values, as text."""
    return column.dropna().drop_duplicates().astype(str).astype(object).str.strip()


def _has_unit(column: Any) -> bool:
    cells = _cells(column).iloc[:SAMPLED]
    units = [match[1] for cell in cells if (match := WITH_UNIT.fullmatch(cell))]
    return len(set(units)) == 1 and len(units) > max(FEW, len(cells) / 2)


def _marks(columns: list[Any]) -> dict[str, str | None]:
    """For each decimal mark that suits all the cells, the thousands mark, if any."""
    has_mark = any(cells.str.contains("[.,]").any() for cells in columns)
    return {
        decimal: thousands
        for decimal in (".," if has_mark else ".")
        for thousands in reversed(THOUSANDS)  # So that None wins, where it will do.
        if thousands != decimal
        and all(are_numbers(cells, decimal, thousands) for cells in columns)
    }


def _marks_cure(columns: list[Any], dates: list[Any]) -> str:
    # These options act on the whole file, so the other columns may settle a doubt.
    marks = _marks(columns) or _marks(columns[:1])
    cures = []
    for decimal, thousands in marks.items():
        options = cure(decimal=decimal, thousands=thousands)
        if thousands == "." and dates:  # Or pandas would make 03.01.2019 a number.
            options = options[:-1] + f", dtype=dict.fromkeys({dates}, str)`"
        cures.append(options)
    if not marks:
        return "Its cells are not all written in one way, so mend them in the file"
    if "." in marks and not any(marks.values()):  # They are plain numbers.
        return "If it is named in parse_dates, dtype or converters, take it out"
    return _choice(cures)


def _sign_cure(cells: Any, sign: str) -> str:
    cures = []
    # Brackets and dashes mean a negative number, and "<" a limit, so they must stay.
    if sign.strip()[0] not in "(−-<>":
        for decimal, thousands in _marks([cells.str.replace(sign, "")]).items():
            text = f"text.replace({sign!r}, '')"
            if thousands:
                text += f".replace({thousands!r}, '')"
            if decimal == ",":
                text += ".replace(',', '.')"
            convert = f"lambda text: float({text} or 'nan')"
            cures.append(f"`converters={{{cells.name!r}: {convert}}}`")
    return _choice(cures) if cures else "Format its cells as plain numbers in the file"


def _choice(cures: list[str]) -> str:
    if len(cures) == 1:
        return f"Pass {cures[0]}"
    return f"If a comma is the decimal point, pass {cures[1]}. If not, pass {cures[0]}"

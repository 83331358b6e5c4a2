"""Read a CSV file as people save them, and stop where it has two readings."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import stabkit.notebook.formats as formats
from stabkit.notebook.checking import SEPARATORS, as_list, require_columns
from stabkit.notebook.formats import are_numbers, cure

# Among numbers or dates these mean "missing". Among labels, "None" is a label.
MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "inf", "-inf"}
# The options that say what a cell means. pandas gets the rest, and finds the cells.
MEANINGS: dict[str, Any] = {
    "decimal": None,
    "thousands": None,
    "na_values": None,
    "true_values": (),
    "false_values": (),
    "parse_dates": (),
    "date_format": None,
    "converters": {},
}
# The header is looked for in so many lines.
TOP = 50
ABOVE_THE_HEADER = {"skiprows", "header", "names", "comment"}


def read_file(
    source: str | Path,
    columns: Iterable[Hashable],
    *,
    categories: Iterable[Hashable] = (),
    **options: Any,
) -> Any:
    """Read a CSV file as a DataFrame of numbers, dates and labels (chapter 17).

    Commas, semicolons or tabs may part the columns. Empty rows, and spaces around names
    and values, are dropped. Labels that differ only in case take their commonest
    spelling, and ``attrs["respelt"]`` counts the cells so changed in each column. Dates
    are read if they have only one reading. Pass the result to `check_table`, which
    refuses numbers that were left as text.

    Parameters
    ----------
    source : path
        A file of plain text.
    columns : column names
        At least one column that the file must have. The file may write these names in
        another case, and the table takes your spelling.
    categories : column names
        Columns to keep as labels, even if those look like numbers or dates.
    options : keywords
        As for `pandas.read_csv`, but a thousands mark counts only between groups of
        digits. A ``dtype`` of text keeps a column as labels. What a converter returns
        is kept as it is.

    Raises
    ------
    ValueError
        If the file cannot be read, or has two readings. The message gives the cure.
    """
    from pandas.api.types import is_numeric_dtype

    given = {k: options.pop(k, v) for k, v in MEANINGS.items()}
    if given["thousands"] == (given["decimal"] or "."):
        raise ValueError(
            f"{given['thousands']!r} cannot mark both thousands and decimals. For "
            f"1.234,5 pass {cure(decimal=',', thousands='.')}, and for 1,234.5 pass "
            f"{cure(decimal='.', thousands=',')}."
        )
    if not isinstance(dtypes := options.pop("dtype", {}), dict):
        raise ValueError("dtype must name its columns, as in dtype={'zip': str}.")
    if not (names := as_list(columns)):
        raise ValueError("Name at least one column, so that the header can be checked.")
    # Numbers are read as numbers anyway, so dtype can only ask for labels.
    labels = [name for name in dtypes if not is_numeric_dtype(dtypes[name])]
    categories = as_list(categories) + labels
    names += categories
    for option in ("parse_dates", "converters", "na_values", "date_format"):
        if option == "parse_dates" or isinstance(given[option], dict):
            names += as_list(given[option])

    table = _cells(_text(Path(source), options.pop("encoding", None)), names, options)
    respelt = {}
    for name, cells in table.items():
        codes = _codes(name, given["na_values"])
        cells = cells.mask(cells.isin(["", *map(str, codes)]))
        if name not in categories:
            cells = _without_missing_words(cells)
        if name in given["converters"]:
            table[name] = cells.fillna("").map(given["converters"][name])
            continue
        table[name] = cells if name in categories else _values(cells, given)
        if table[name].dtype.kind in "iuf":  # The code 999 may be written 999.0.
            table[name] = table[name].mask(table[name].isin(codes))
        elif table[name].dtype.kind == "O":
            table[name] = _commonest_spellings(cells)
            respelt[name] = int((table[name] != cells)[cells.notna()].sum())
    table.attrs["respelt"] = respelt
    return table


def _text(path: Path, encoding: str | None) -> str:
    try:
        return path.expanduser().read_text(encoding or "utf-8").removeprefix("\ufeff")
    except FileNotFoundError:
        advice = f"There is no file {str(path)!r}. Paths start at {Path.cwd()}."
    except UnicodeDecodeError as error:
        is_wide = error.object.startswith((b"\xff\xfe", b"\xfe\xff"))
        advice = (
            f"The file is not {encoding or 'UTF-8'} text. Save it as CSV in UTF-8, or "
            "if it is a CSV file from Excel in a western European language, pass "
            f"{cure(encoding='utf-16' if is_wide else 'cp1252')}."
        )
    raise ValueError(advice)


def _cells(text: str, names: list[Any], options: dict[str, Any]) -> Any:
    """The file's cells as text, under the caller's spelling of the names."""
    import pandas as pd

    empty_rows = re.findall(r'\A[\s,;"]*\n|$', text)[0].count("\n")
    above, sep = _header(text, names[0])
    if sep and above > empty_rows and not options.keys() & ABOVE_THE_HEADER:
        raise ValueError(_layout_fault(text, names[0], {"skiprows": empty_rows}))
    ours = {"sep": options.pop("delimiter", None), "engine": "python"}
    ours |= {"skipinitialspace": True, "index_col": False, "na_filter": False}
    options = ours | {"skiprows": empty_rows} | options
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # It loses cells.
            table = pd.read_csv(io.StringIO(text), dtype=object, **options)
    except (ValueError, csv.Error, pd.errors.ParserWarning) as error:
        advice = _layout_fault(text, names[0], options) or (
            f"The file is not a table with a column {names[0]!r}. Check that name, and "
            f"that the file has a header and rows. pandas says: {error}"
        )
        raise ValueError(advice) from None

    table.columns = [str(name).strip() for name in table]
    for name in names:
        alike = [other for other in table if _folded(other) == _folded(name)]
        if len(alike) == 1:
            table = table.rename(columns={alike[0]: name})
    if names[0] not in table and (advice := _layout_fault(text, names[0], options)):
        raise ValueError(advice)
    require_columns(table, names)
    for name in table:
        if f"{name}.1" in table and f"{name}.1" not in text or table[name].ndim > 1:
            raise ValueError(f"Two columns are named {name!r}. Rename one in the file.")

    table = table.fillna("").map(str.strip).astype(object)
    filled = table != ""
    is_padding = ~filled.any() & table.columns.str.startswith("Unnamed: ")
    return table.loc[filled.any(axis=1), ~is_padding].reset_index(drop=True)


def _header(text: str, name: Any) -> tuple[int, str]:
    """How many lines lie above the one that holds a name, and its separator, if any."""
    for above, line in enumerate(text.split("\n", TOP)[:TOP]):
        for sep in SEPARATORS:
            fields = [_folded(field) for field in line.replace('"', "").split(sep)]
            if len(fields) > 1 and _folded(name) in fields:
                return above, sep
    return 0, ""


def _layout_fault(text: str, name: Any, options: dict[str, Any]) -> str:
    """Why pandas did not find a column that the file has, if we can tell."""
    above, sep = _header(text, name)
    if not sep:
        return ""
    if above != options["skiprows"]:
        return f"The header is on line {above + 1}. Pass {cure(skiprows=above)}."
    lines = text.split("\n")[above:]
    rows = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True)
    line, width = above, 0
    try:
        for row in rows:
            line, width = above + rows.line_num, width or len(row)
            if any(row[width:]):
                return (
                    f"Line {line} has more values than the header has names. A value "
                    f"that holds {sep!r} needs quotes around it."
                )
    except csv.Error:
        return f"Line {line + 1} has a quotation mark out of place. Mend the file."
    if sep == options["sep"]:
        return ""
    return f"The columns were not told apart. Pass {cure(sep=sep)}."


def _folded(text: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", str(text)).casefold().split())


def _codes(name: str, na_values: Any) -> list[Any]:
    """What the caller says stands for a missing value in this column."""
    codes = na_values.get(name) if isinstance(na_values, dict) else na_values
    if codes is None:
        return []
    return list(codes) if isinstance(codes, list | tuple | set) else [codes]


def _without_missing_words(cells: Any) -> Any:
    """Blank out words such as NA, unless the rest of the column is labels."""
    rest = cells.mask(cells.fillna("").str.casefold().isin(MISSING))
    is_measured = formats.mostly(formats.NUMBER, rest) or formats.mostly(
        formats.DATE, rest
    )
    return rest if is_measured else cells


def _values(cells: Any, given: dict[str, Any]) -> Any:
    """A column as numbers or as dates, if it is either, and otherwise as it was."""
    import pandas as pd

    if cells.name in as_list(given["parse_dates"]):
        return _dates(cells, given)

    truth = {_folded(word): 1.0 for word in ["true", *given["true_values"]]}
    truth |= {_folded(word): 0.0 for word in ["false", *given["false_values"]]}
    if all(_folded(cell) in truth.keys() | MISSING for cell in cells.dropna()):
        return cells.map(_folded).map(truth)

    text = cells.str.replace("−", "-")  # A typeset minus sign.
    decimal, thousands = given["decimal"] or ".", given["thousands"]
    may_be_grouped = are_numbers(text, ",", ".")
    if are_numbers(text, decimal, thousands):
        has_point = text.dropna().str.contains(".", regex=False)
        if may_be_grouped and not given["decimal"] and 0 < has_point.mean() < 1:
            raise ValueError(
                f"The column {cells.name!r} has {text[has_point.idxmax()]!r}. If the "
                f"point marks thousands, pass {cure(decimal=',', thousands='.')}. If "
                f"not, pass {cure(decimal='.')}."
            )
        return pd.to_numeric(
            text.str.replace(thousands or "", "").str.replace(decimal, ".")
        )
    if are_numbers(text, ".", None) and not may_be_grouped:
        return pd.to_numeric(text)  # Whatever the options, 3.5 has one reading.
    return _dates(cells, given) if formats.mostly(formats.DATE, cells) else cells


def _dates(cells: Any, given: dict[str, Any]) -> Any:
    form = given["date_format"]
    form = form.get(cells.name) if isinstance(form, dict) else form
    if not form or formats.as_dates(cells, form).isna().all():
        forms = formats.date_formats(cells)
        # With a year of two digits, the order and the century are both in doubt.
        if len(forms) != 1 or "%y" in forms[0]:
            raise ValueError(
                f"The column {cells.name!r} holds dates, such as "
                f"{cells.dropna().iloc[0]!r}, whose format is in doubt. "
                f"{formats.date_cure(cells)} {formats.OR_LABELS}"
            )
        (form,) = forms
    dates = formats.as_dates(cells, form)
    if len(strays := cells[dates.isna()].dropna()):
        raise ValueError(
            f"The column {cells.name!r} holds dates, but {strays.iloc[0]!r} does not "
            f"fit {form}. {formats.stray_cure(cells, strays)}. {formats.OR_LABELS}"
        )
    return dates


def _commonest_spellings(cells: Any) -> Any:
    spellings = cells.value_counts().index
    commonest = {_folded(spelling): spelling for spelling in reversed(spellings)}
    return cells.map({spelling: commonest[_folded(spelling)] for spelling in spellings})

import io

import numpy as np
import pandas as pd
import pytest

from stabkit.notebook import check_table
from tests.oracles.houses import cures, houses

HOUSES = houses()


def with_text(texts):
    return HOUSES.assign(extra=np.resize(np.array(texts, dtype=object), len(HOUSES)))


@pytest.mark.parametrize(
    ("form", "times", "plus"),
    [
        ("{},5", 1, 0.5),
        ("1,{}00.50", 100, 1000.5),
        ("1.{}00,50", 100, 1000.5),
        ("1.{}00.000", 100_000, 1_000_000),
        ("1 {}00", 100, 1000),
        ("1'{}00", 100, 1000),
        ("${}", 1, 0),
        ("$1,{}00.25", 100, 1000.25),
        ("-£{}.50", -1, -0.5),
        ("{},50 €", 1, 0.5),
        ("EUR {}", 1, 0),
        ("{}%", 1, 0),
    ],
)
def test_numbers_held_as_text_are_refused_and_the_cure_reads_them(form, times, plus):
    table = with_text([form.format(i) for i in range(1, 10)])
    with pytest.raises(ValueError, match="'extra' holds numbers") as error:
        check_table(table, "price")
    assert check_table(table, "price", categories=["extra"]) == []
    assert check_table(table, "price", ignore="extra") == []
    (options,) = cures(error.value)
    cured = pd.read_csv(io.StringIO(table.to_csv()), **options)
    assert list(cured.extra[:9]) == [times * i + plus for i in range(1, 10)]


@pytest.mark.parametrize("form", ["{} m²", "{}kg", "{} m2"])
def test_the_cure_removes_a_unit(form):
    table = with_text([form.format(i) for i in range(30)])
    with pytest.raises(ValueError, match="'extra' holds numbers") as error:
        check_table(table, "price")
    (options,) = cures(error.value)
    cured = pd.read_csv(io.StringIO(table.to_csv()), **options)
    assert list(cured.extra[:30]) == list(range(30))


@pytest.mark.parametrize("form", ["({})", "−{}", "{}-", "<{}"])
def test_a_sign_that_changes_the_value_is_never_just_removed(form):
    with pytest.raises(ValueError, match="as plain numbers in the file"):
        check_table(with_text([form.format(i) for i in range(30)]), "price")


def test_the_cure_for_thousands_keeps_pandas_from_making_dates_numbers():
    text = "sold;area;price\n03.01.2019;80,4;190.546,41\n25.02.2019;61;98.000\n"
    options = {"sep": ";"}
    with pytest.raises(ValueError) as error:
        check_table(pd.read_csv(io.StringIO(text), **options), "price")
    options |= cures(error.value)[0]
    (doubt,) = check_table(pd.read_csv(io.StringIO(text), **options), "price")
    table = pd.read_csv(io.StringIO(text), **options | cures(doubt)[0])
    assert list(table.iloc[0]) == [pd.Timestamp(2019, 1, 3), 80.4, 190546.41]


def test_day_counts_that_were_parsed_as_dates_are_explained():
    with pytest.raises(ValueError, match="named in parse_dates"):
        check_table(with_text(["45000", "45012", "45100"]), "price")


@pytest.mark.parametrize("marker", ["?", "-", " ", "unknown", "#DIV/0!"])
def test_a_stray_word_among_numbers_is_named_with_its_row(marker):
    with pytest.raises(ValueError) as error:
        check_table(with_text(["0", "1", marker]), "price")
    assert cures(error.value) == [{"na_values": [marker]}]
    assert "row 2" in str(error.value)


@pytest.mark.parametrize(
    "form", ["P{:03}", "group {}", "LS{} 4AP", "{} High Street", "Mayfield {}"]
)
def test_labels_that_hold_digits_are_left_alone(form):
    assert check_table(with_text([form.format(i) for i in range(30)]), "price") == []


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%b %Y"]
    + ["%Y-%m", "%Y%m%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%A, %d %B %Y"],
)
def test_dates_are_doubted_and_never_taken_for_numbers(form):
    dates = pd.date_range("2020-01-01", periods=100, freq="5D").strftime(form)
    (doubt,) = check_table(with_text(dates), "price")
    assert "holds dates" in doubt
    assert cures(doubt) or form == "%A, %d %B %Y"
    for options in cures(doubt):
        cured = pd.read_csv(io.StringIO(with_text(dates).to_csv()), **options)
        assert list(cured.extra[:100].dt.strftime(form)) == list(dates)


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        (["area|price"], r"sep='\|'"),
        (["area", " price"], "Did you mean ' price'"),
        (["AREA", "PRICE"], "Did you mean 'PRICE'"),
        (["Sales, 2024", "Unnamed: 1"], "above the header as skiprows"),
    ],
)
def test_a_missing_column_is_given_its_likely_cause(header, advice):
    with pytest.raises(ValueError, match=f"No column 'price'.*{advice}"):
        check_table(pd.DataFrame(1, range(3), header), "price")

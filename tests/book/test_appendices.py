"""The results index and the API reference miss nothing, and their links are right."""

import re

import pytest

import stabkit
import stabkit.notebook
from tools.chapters import ROOT, read

APPENDIX = ROOT / "book/appendix"
RRP, FRD = (APPENDIX / "results.md").read_text().split("\n## ")[1:]
STATUSES = {
    "holds",
    "holds with a correction",
    "sharpened",
    "stated without proof",
    "not seen",
}
NUMBERED = r"(Lemma|Theorem|Corollary|Proposition|Remark|Figure) (\d+)"


def rows(text):
    found = re.findall(r"^\| (.*?) \| (.*?) \| (.*) \|$", text, re.M)
    return [row for row in found if row[0] != "result"]


def numbers(text, figures=False):
    matches = [re.fullmatch(NUMBERED, name) for name, _, _ in rows(text)]
    return [int(m[2]) for m in matches if m and (m[1] == "Figure") == figures]


def section(path, anchor):
    """The prose from the heading with this anchor to the next heading of its rank."""
    cells = read(APPENDIX / path).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for heading in re.finditer(r"^(#{2,3}) (.*)", prose, re.M):
        if re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-") == anchor:
            rest = prose[heading.end() :]
            return re.split(rf"\n#{{2,{len(heading[1])}}} ", rest)[0]
    pytest.fail(f"{path} has no heading {anchor}")


def test_every_numbered_result_is_listed():
    assert numbers(RRP) == list(range(1, 22))
    assert numbers(RRP, figures=True) == [1, 2, 3]
    assert numbers(FRD) == [4, 9, 10, 13, 14, 15, 16, 17, 18]


@pytest.mark.parametrize(
    ("name", "status", "note"),
    [pytest.param(*row, id=row[0]) for row in rows(RRP) + rows(FRD)],
)
def test_a_result_links_to_a_section_that_names_it(name, status, note):
    assert status in STATUSES
    first, *_ = [section(*link) for link in re.findall(r"\]\((.*?)#(.*?)\)", note)]
    if status != "not seen" and (match := re.fullmatch(NUMBERED, name)):
        assert re.search(rf"{match[1]}s? (\d+ and )?{match[2]}\b", first)


def test_the_api_reference_lists_every_public_name():
    page = (APPENDIX / "api.md").read_text()
    listed = re.findall(r"^\.\. auto\w+:: [\w.]+\.(\w+)$", page, re.M)
    assert sorted(listed) == sorted(stabkit.__all__ + stabkit.notebook.__all__)

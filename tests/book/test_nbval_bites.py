"""nbval notices a small error in the package, from printed output alone."""

import subprocess
import sys

import nbformat

from tools.chapters import CHAPTERS, ROOT, read

# The chapter's own assertions are switched off, so only nbval can object.
SABOTAGE = """
import dataclasses, numpy, stabkit

def two_percent_wrong(*args, exact=stabkit.leave_one_out, **options):
    result = exact(*args, **options)
    fields = ("residuals", "distances", "mse", "cv_loo")
    return dataclasses.replace(result, **{f: 1.02 * getattr(result, f) for f in fields})

stabkit.leave_one_out = two_percent_wrong
numpy.allclose = numpy.testing.assert_allclose = lambda *args, **options: True
"""


def test_leave_one_out_two_percent_wrong_fails_nbval(tmp_path):
    notebook = read(next(path for path in CHAPTERS if path.name.startswith("06")))
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    first.source = SABOTAGE + first.source
    nbformat.write(notebook, tmp_path / "sabotaged.ipynb")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-x", "-p", "tests.book.plugin", tmp_path],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1
    assert "Cell outputs differ" in run.stdout

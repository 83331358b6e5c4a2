"""Print the appendices' tables: `python -m benchmarks [package] [book] [coverage]`."""

import sys

from benchmarks import book, coverage, package

REPORTS = {"package": package.report, "book": book.report, "coverage": coverage.report}

for name in sys.argv[1:] or ("package", "book"):
    REPORTS[name]()

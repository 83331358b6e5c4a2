"""Print the tables of the speed appendix: `python -m benchmarks [package] [book]`."""

import sys

from benchmarks import book, package

REPORTS = {"package": package.report, "book": book.report}

for name in sys.argv[1:] or REPORTS:
    REPORTS[name]()

"""The command line behind `make coursework` and `make grade`."""

import argparse
from pathlib import Path

from tools.coursework.gradebook import grade
from tools.coursework.marking import TIMEOUT
from tools.coursework.release import release
from tools.coursework.sets import COURSE, CourseworkError


def path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError(
            "is empty. Use make coursework [SOURCE=folder], or "
            "make grade SUBMISSIONS=folder [SOURCE=folder] [GRADES=file.csv]"
        )
    return Path(text).expanduser()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.coursework")
    commands = parser.add_subparsers(dest="command", required=True)
    releasing = commands.add_parser("release", help="write the student notebooks")
    grading = commands.add_parser("grade", help="mark submissions into a CSV")
    for command in (releasing, grading):
        command.add_argument("--source", type=path, default=COURSE / "source")
    grading.add_argument("--submissions", type=path, required=True)
    grading.add_argument("--grades", type=path, default=Path("grades.csv"))
    grading.add_argument("--timeout", type=float, default=TIMEOUT, help="for each cell")
    options = parser.parse_args()
    try:
        if options.command == "release":
            for file in release(options.source, COURSE / "release"):
                print(f"wrote {file.relative_to(COURSE.parents[1])}")
        else:
            grade(options.submissions, options.source, options.grades, options.timeout)
            print(f"wrote {options.grades}")
    except (CourseworkError, OSError) as error:
        raise SystemExit(f"error: {error}") from error


if __name__ == "__main__":
    main()

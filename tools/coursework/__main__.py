"""The command line behind `make coursework`, `grade`, `feedback` and `formgrader`."""

import argparse
import csv
import os
import signal
import sys
import warnings
from pathlib import Path

from tools.coursework.release import release
from tools.coursework.sets import COURSE, CourseworkError


def path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError(
            "is empty. Use make coursework [SOURCE=folder], or "
            "make grade SUBMISSIONS=folder [SOURCE=folder] [GRADES=file.csv]"
        )
    return Path(text).expanduser()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.coursework")
    commands = parser.add_subparsers(dest="command", required=True)
    releasing = commands.add_parser("release", help="write the student notebooks")
    grading = commands.add_parser("grade", help="mark submissions")
    feedback = commands.add_parser("feedback", help="take in written marks")
    formgrader = commands.add_parser("formgrader", help="open the gradebook")
    for command in (releasing, grading):
        command.add_argument("--source", type=path, default=COURSE / "source")
    for command in (grading, feedback, formgrader):
        command.add_argument("--grades", type=path, default=Path("grades.csv"))
    releasing.add_argument("--release", type=path, default=COURSE / "release")
    grading.add_argument("--submissions", type=path, required=True)
    grading.add_argument("--timeout", type=float, default=30, help="for each cell")
    grading.add_argument("--sandbox", choices=["yes", "no"], default="yes")
    return parser.parse_args()


def run(options: argparse.Namespace) -> None:
    if options.command == "release":
        for file in release(options.source, options.release):
            print(f"wrote {os.path.relpath(file)}")
        return
    # Only now, since marking locks its table in a way that Windows lacks.
    from tools.coursework.execute import Execute
    from tools.coursework.grading import course_folder, feedback_folder, grade, refresh

    if options.command == "grade":
        runner = Execute(seconds=options.timeout, confined=options.sandbox == "yes")
        grade(options.submissions, options.source, options.grades, runner)
    else:
        refresh(options.grades)
    print(f"wrote {options.grades} and {feedback_folder(options.grades)}", flush=True)
    if options.command == "formgrader":
        os.chdir(course_folder(options.grades))
        start = "--LabApp.default_url=/formgrader/gradebook"
        os.execlp("jupyter-lab", "jupyter-lab", start)


def main() -> None:
    # nbgrader runs alembic by name to start a gradebook.
    programs = str(Path(sys.executable).parent)
    os.environ["PATH"] = os.pathsep.join([programs, *os.get_exec_path()])
    # SQLAlchemy warns of a submission that nbgrader adds a moment later.
    warnings.filterwarnings("ignore", "Object of type .* not in session")
    # A run that is stopped still writes its table.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run(parse_arguments())
    except (CourseworkError, OSError, csv.Error) as error:
        raise SystemExit(f"error: {error}") from error
    except KeyboardInterrupt:
        raise SystemExit("Stopped. The marks given so far are kept.") from None


if __name__ == "__main__":
    main()

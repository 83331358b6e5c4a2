"""Run a command that sees only its working folder and Python, and has no network.

`python sandbox.py COMMAND...` confines itself, and then becomes the command.
"""

import errno
import json
import os
import socket
import sys
from pathlib import Path

PREFIX = [sys.executable, "-P", __file__]
PACKAGE = Path(__file__).resolve().parents[2] / "stabkit"
SYSTEM = """/etc/ld.so.cache /etc/fonts /etc/localtime /etc/mime.types
    /usr/share/zoneinfo /dev/urandom /proc/self /proc/cpuinfo /proc/meminfo /proc/stat
    /sys/devices/system/cpu"""
PERMISSIONS = """chmod fchmod fchmodat chown fchown lchown fchownat
    setxattr fsetxattr lsetxattr removexattr fremovexattr lremovexattr"""
NEWER_PERMISSIONS = 452, 463, 466  # libseccomp may lack fchmodat2 and the *xattrat.


def readable() -> list[Path]:
    """Programs and libraries. Not whole prefixes, since a course might lie in one."""
    prefixes = sys.prefix, sys.base_prefix, "/", "/usr", "/usr/local"
    parts = "bin", "lib", "lib64", "pyvenv.cfg"
    paths = [Path(prefix, part) for prefix in prefixes for part in parts]
    paths += [PACKAGE, *map(Path, SYSTEM.split())]
    return [path.resolve() for path in paths if path.exists()]


def restrict_files(folder: Path) -> None:
    from py_landlock import AccessFs, Landlock

    rules = Landlock(strict=False)  # An older Linux lacks some of these rights.
    rules.add_path_rule(*readable(), access=AccessFs.READ_FILE | AccessFs.EXECUTE)
    rules.add_path_rule(*filter(Path.is_dir, readable()), access=AccessFs.READ_DIR)
    rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    rules.add_path_rule(folder, access=~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK))
    rules.apply()


def restrict_system_calls() -> None:
    """Close what Landlock leaves open, in all of its versions or in the older ones."""
    from pyseccomp import ALLOW, ERRNO, MASKED_EQ, NE, Arg, SyscallFilter

    # ZeroMQ looks for network interfaces, and aborts on any other kind of refusal.
    rules, refuse = SyscallFilter(ALLOW), ERRNO(errno.EOPNOTSUPP)
    # Jupyter listens on Unix streams. A datagram could be sent without `connect`.
    for call in "socket", "socketpair":
        rules.add_rule(refuse, call, Arg(0, NE, socket.AF_UNIX))
        for kind in socket.SOCK_DGRAM, socket.SOCK_RAW:
            rules.add_rule(refuse, call, Arg(1, MASKED_EQ, 0xF, kind))
    # A process that stays in its group is stopped with the notebook.
    for call in "connect", "io_uring_setup", "truncate", "openat2", "setsid", "setpgid":
        rules.add_rule(refuse, call)
    for call, flags in ("open", 1), ("openat", 2):
        truncating = Arg(
            flags, MASKED_EQ, os.O_TRUNC | os.O_WRONLY | os.O_RDWR, os.O_TRUNC
        )
        rules.add_rule(refuse, call, truncating)
    # These do nothing but report no error, so that `shutil.copy` still works.
    for change in *PERMISSIONS.split(), *NEWER_PERMISSIONS:
        rules.add_rule(ERRNO(0), change)
    rules.load()


def macos_profile(folder: Path) -> str:
    def below(*paths: Path | str) -> str:
        quoted = (json.dumps(str(path), ensure_ascii=False) for path in paths)
        return " ".join(f"(subpath {path})" for path in quoted)

    private = "/Users", "/Volumes", "/private/tmp", "/private/var/folders"
    return f"""(version 1) (allow default)
        (deny network* file-write* appleevent-send lsopen)
        (deny file-read-data {below(*private)})
        (allow file-read-data {below(folder, *readable())})
        (allow network* file-write* {below(folder, os.devnull)})"""


if __name__ == "__main__":
    command, here = sys.argv[1:], Path.cwd()
    if sys.platform == "darwin":
        command = ["/usr/bin/sandbox-exec", "-p", macos_profile(here), *command]
    else:
        restrict_system_calls()
        restrict_files(here)
    os.execv(command[0], command)

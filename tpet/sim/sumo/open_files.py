"""Part a forked process from the files that it shares with its parent.

SUMO reads its routes and writes its trips as it runs. Both processes would move the same offsets,
so each would miss vehicles that the other had read, and count trips that the other had ended.
"""

import fcntl
import os
import stat
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from shutil import rmtree

BLOCK_BYTES = 1 << 20
STANDARD_STREAMS = 3


def copy_open_files(folder: Path) -> None:
    """Point each descriptor at the same place in a copy of its file. `folder` is used briefly."""
    folder.mkdir(0o700)
    for number, descriptors in enumerate(_open_files()):
        modes = {each: fcntl.fcntl(each, fcntl.F_GETFL) & os.O_ACCMODE for each in descriptors}
        reader = next((each for each in descriptors if modes[each] != os.O_WRONLY), None)
        with open(path := folder / str(number), "wb") as copy:
            while reader and (block := os.pread(reader, BLOCK_BYTES, copy.tell())):
                copy.write(block)
        for descriptor, mode in modes.items():
            own = os.open(path, mode)
            os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
            os.dup2(own, descriptor)
            os.close(own)
    rmtree(folder)


def _open_files() -> list[list[int]]:
    """Return the descriptors of each ordinary file that this process has opened."""
    files = defaultdict(list)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # one was the listing's own
            status = os.fstat(descriptor)
            if descriptor >= STANDARD_STREAMS and stat.S_ISREG(status.st_mode):
                files[status.st_dev, status.st_ino].append(descriptor)
    return list(files.values())

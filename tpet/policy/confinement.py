"""What the operating system holds the child to."""

import ctypes
import errno
import signal
import sys
from functools import cache

MEMORY_BYTES = 512 << 20
SYSTEM_CALLS = (
    "read", "write", "mmap", "munmap", "mremap", "brk", "madvise", "futex", "clock_gettime",
    "alarm", "setitimer", "rt_sigreturn", "exit", "exit_group",
)  # fmt: skip
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 1, 22, 38, 2
INSTRUCTION_BYTES = 8


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


@cache
def system_call_filter() -> bytes:
    """In the worker: compile the allow-list, or return nothing where there is no libseccomp."""
    import tempfile

    try:
        import pyseccomp
    except (ImportError, RuntimeError, OSError):
        return b""
    rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
    for name in SYSTEM_CALLS:
        rules.add_rule(pyseccomp.ALLOW, name)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def confine(instructions: bytes) -> bool:
    """In the child: give up what can be given up. Return whether system calls are filtered."""
    if sys.platform == "win32":
        return False
    import resource

    for limit in resource.RLIMIT_FSIZE, resource.RLIMIT_CORE, resource.RLIMIT_NPROC:
        resource.setrlimit(limit, (0, 0))
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
    if sys.platform != "linux":
        return False
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    program = _Program(len(instructions) // INSTRUCTION_BYTES, instructions)
    address = ctypes.addressof(program)
    return bool(instructions) and prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, address, 0, 0) == 0

"""Where the C library has the functions that compiled code calls, at either end of the pipes."""

import ctypes
import sys


def _address(name: str) -> int:
    if sys.platform == "win32":
        function = ctypes.cdll.ucrtbase[f"_{name}"]
    else:
        function = ctypes.CDLL(None)[name]
    return ctypes.cast(function, ctypes.c_void_p).value or 0


READ, WRITE = _address("read"), _address("write")
ALARM = _address("alarm") if sys.platform == "darwin" else 0

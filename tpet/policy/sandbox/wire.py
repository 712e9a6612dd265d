"""The messages between a worker and its confined child: a header, then numbers or text.

A view is sent as whole numbers, and then floats. The whole numbers are the place of each
column, the rows of each table, and the four that are named below. The answer to one is a
status, the scores and the signals' memories.
"""

import struct

from tpet.control.entities import COLUMNS, ROWS

HEADER = struct.Struct("=QQ")
KIND, LENGTH, BODY = range(3)  # places in a message, by words of 8 bytes. A length is in bytes.
CONFINE, LOAD, COMPILE, RUN, RUN_ON_TRIAL, INTERPRET, EXPLAIN, DONE, FAILED = range(9)
MAX_REASON_BYTES = 1000
MAX_TEXT_BYTES = 4 << 20

COUNTS = len(COLUMNS)
SCORES, MEMORY_PLACE, MEMORY_LENGTH, EXPLAINED, FIRST_FLOAT = (
    COUNTS + len(ROWS) + number for number in range(5)
)
STATUS = struct.Struct("d")
GAVE_UP, OUT_OF_STEPS = -1.0, -2.0  # any other status is the steps that were taken
MOST_STEPS = 1e18


def message(kind: int, body: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(body)) + body

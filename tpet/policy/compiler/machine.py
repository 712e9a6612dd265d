"""The state that compiled code runs on, and the fixed code that serves it."""

import ctypes

from tpet.control.entities import COLUMNS

MAX_CONSTANTS = 2000
MAX_DEPTH = 100  # far short of Python's own limit
ARENA_BYTES = 64 << 20
HEADER_BYTES = 24  # of a list: its length, its capacity and the place of its items


class State(ctypes.Structure):
    _fields_ = (
        ("gave_up", ctypes.c_int64),
        ("steps_left", ctypes.c_int64),  # in this call of the policy
        ("arena", ctypes.c_void_p),  # where lists live, until the call ends
        ("arena_used", ctypes.c_int64),
        ("junction", ctypes.c_int64),  # the row of the one that is deciding
        ("memory", ctypes.c_void_p),  # and its memory
        ("score", ctypes.c_void_p),  # the policy's two functions
        ("remember", ctypes.c_void_p),
        ("constants", ctypes.c_double * MAX_CONSTANTS),
    )


def field(name: str) -> str:
    """Return the instruction that finds a field of the state."""
    return f"getelementptr i8, ptr %state, i64 {getattr(State, name).offset}"


def _readable(size: int) -> str:
    """Return the type of a pointer that LLVM may read through early, as before a loop."""
    return f"ptr align 8 dereferenceable({size})"


def apart(name: str) -> str:
    """Mark a read or a write. LLVM takes those with different names never to overlap."""
    group = f'!{{!"{name}", !0}}'
    return f"!tbaa !{{{group}, {group}, i64 0}}"


A_LIST = _readable(HEADER_BYTES)
# Every function takes these first. The message begins with the place of each of its columns.
COMMON = (
    f"{_readable(ctypes.sizeof(State))} noalias %state, "
    f"{_readable(8 * len(COLUMNS))} noalias readonly %message, i64 %depth"
)
INLINE_READILY = '"function-inline-threshold"="1000"'  # checks make a function look larger
GIVING_UP = f"""spent:
  %left.at = {field("steps_left")}
  store i64 -1, ptr %left.at
  br label %give_up
give_up:
  store i64 1, ptr %state"""

SUPPORT = f"""
define internal ptr @allocate(ptr %state, i64 %bytes) alwaysinline {{
  %used.at = {field("arena_used")}
  %arena.at = {field("arena")}
  %used = load i64, ptr %used.at
  %arena = load ptr, ptr %arena.at
  %padded = add i64 %bytes, 7
  %aligned = and i64 %padded, -8
  %then = add i64 %used, %aligned
  store i64 %then, ptr %used.at
  %found = getelementptr i8, ptr %arena, i64 %used
  %fits = icmp ule i64 %then, {ARENA_BYTES}
  %answer = select i1 %fits, ptr %found, ptr null
  ret ptr %answer
}}
define internal i1 @grow(ptr %state, ptr %list, i64 %size) noinline cold {{
  %capacity.at = getelementptr i64, ptr %list, i64 1
  %items.at = getelementptr i64, ptr %list, i64 2
  %length = load i64, ptr %list
  %twice = shl i64 %length, 1
  %capacity = add i64 %twice, 8
  %bytes = mul i64 %capacity, %size
  %new = call ptr @allocate(ptr %state, i64 %bytes)
  %fits = icmp ne ptr %new, null
  br i1 %fits, label %move, label %end
move:
  %old = load ptr, ptr %items.at
  %used = mul i64 %length, %size
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 %used, i1 false)
  store i64 %capacity, ptr %capacity.at
  store ptr %new, ptr %items.at
  br label %end
end:
  ret i1 %fits
}}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare {{i64, i1}} @llvm.smul.with.overflow.i64(i64, i64)
"""

METADATA = f"""
!0 = !{{!"lists"}}
!1 = !{{}}
!2 = !{{!"branch_weights", i32 2000, i32 1}}
!3 = !{{i64 0, i64 {1 << 53}}}
"""
UNCHANGING, LIKELY, A_LENGTH = "!invariant.load !1", "!prof !2", "!range !3"

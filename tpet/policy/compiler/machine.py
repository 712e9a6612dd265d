"""The state that compiled code runs on, and the fixed code that serves it."""

import ctypes

MAX_CONSTANTS = 2000
MAX_DEPTH = 100  # far short of Python's own limit
ARENA_BYTES = 64 << 20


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


# Every function takes these first. The message begins with the place of each of its columns.
COMMON = "ptr noalias %state, ptr noalias readonly %message, i64 %depth"
HEADER, ITEM = "!tbaa !3", "!tbaa !4"  # so that writing an item does not make a length stale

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
"""

METADATA = f"""
!0 = !{{!"lists"}}
!1 = !{{!"header", !0}}
!2 = !{{!"item", !0}}
!3 = !{{!1, !1, i64 0}}
!4 = !{{!2, !2, i64 0}}
!5 = !{{}}
!6 = !{{!"branch_weights", i32 2000, i32 1}}
!7 = !{{i64 0, i64 {1 << 53}}}
"""
UNCHANGING, LIKELY, A_LENGTH = "!invariant.load !5", "!prof !6", "!range !7"

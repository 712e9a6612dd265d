"""The state that compiled code runs on, and the fixed code that drives and serves it."""

import ctypes

from tpet.control.entities import COLUMNS, MEMORY_SIZE, ROWS, SPAN_BITS
from tpet.policy.sandbox import wire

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

METADATA = """
!0 = !{!"lists"}
!1 = !{!"header", !0}
!2 = !{!"item", !0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{}
!6 = !{!"branch_weights", i32 2000, i32 1}
"""
UNCHANGING, LIKELY = "!invariant.load !5", "!prof !6"


def _word(name: str, place: int) -> str:
    return f"""
  %{name}.place = getelementptr i64, ptr %message, i64 {place}
  %{name} = load i64, ptr %{name}.place"""


def _junction_column(name: str) -> str:
    return f"""{_word(f"{name}.start", COLUMNS["junction", name])}
  %{name}.index = add i64 %{name}.start, %row
  %{name}.at = getelementptr double, ptr %message, i64 %{name}.index
  %{name}.value = load double, ptr %{name}.at
  %{name} = fptosi double %{name}.value to i64"""


# For each deciding signal, it calls `remember` if there is one, then `score` for each phase.
# It writes a status, the scores and the memories.
DRIVER = f"""
define internal i1 @settle(ptr %state, i64 %each, ptr %hand.at) {{
  %left.at = {field("steps_left")}
  %used.at = {field("arena_used")}
  %gave_up = load i64, ptr %state
  %going = icmp eq i64 %gave_up, 0
  br i1 %going, label %settle, label %stop
settle:
  %left = load i64, ptr %left.at
  %hand = load i64, ptr %hand.at
  %spent = sub i64 %each, %left
  %rest = sub i64 %hand, %spent
  store i64 %rest, ptr %hand.at
  store i64 %each, ptr %left.at
  store i64 0, ptr %used.at
  %enough = icmp sge i64 %rest, 0
  ret i1 %enough
stop:
  ret i1 false
}}
define void @drive(ptr %state, ptr %message, ptr %answer, i64 %each, i64 %steps) {{
start:{_word("junctions", wire.COUNTS + list(ROWS).index("junction"))}
  {_word("asked", wire.SCORES)}
  {_word("memory.start", wire.MEMORY_PLACE)}
  {_word("memory.length", wire.MEMORY_LENGTH)}
  %hand.at = alloca i64
  %left.at = {field("steps_left")}
  %used.at = {field("arena_used")}
  %score.at = {field("score")}
  %remember.at = {field("remember")}
  %score = load ptr, ptr %score.at
  %remember = load ptr, ptr %remember.at
  store i64 0, ptr %state
  store i64 0, ptr %used.at
  store i64 %each, ptr %left.at
  store i64 %steps, ptr %hand.at
  %scores = getelementptr double, ptr %answer, i64 1
  %memories = getelementptr double, ptr %scores, i64 %asked
  %before = getelementptr double, ptr %message, i64 %memory.start
  %bytes = shl i64 %memory.length, 3
  call void @llvm.memcpy.p0.p0.i64(ptr %memories, ptr %before, i64 %bytes, i1 false)
  br label %junction
junction:
  %row = phi i64 [0, %start], [%next_row, %phase]
  %given = phi i64 [0, %start], [%place, %phase]
  %next_row = add i64 %row, 1
  %more = icmp slt i64 %row, %junctions
  br i1 %more, label %open, label %done
open:{_junction_column("phases")}{_junction_column("signal")}
  %first = lshr i64 %phases, {SPAN_BITS}
  %count = and i64 %phases, {(1 << SPAN_BITS) - 1}
  %end = add i64 %first, %count
  %memory = getelementptr [{MEMORY_SIZE} x double], ptr %memories, i64 %signal
  %memory.at = {field("memory")}
  %junction.at = {field("junction")}
  store ptr %memory, ptr %memory.at
  store i64 %row, ptr %junction.at
  %remembers = icmp ne ptr %remember, null
  br i1 %remembers, label %update, label %phase
update:
  call double %remember(ptr %state, ptr %message, i64 0, i64 %row)
  %updated = call i1 @settle(ptr %state, i64 %each, ptr %hand.at)
  br i1 %updated, label %phase, label %stop
phase:
  %number = phi i64 [%first, %open], [%first, %update], [%next_number, %ask]
  %place = phi i64 [%given, %open], [%given, %update], [%next_place, %ask]
  %another = icmp slt i64 %number, %end
  br i1 %another, label %ask, label %junction
ask:
  %value = call double %score(ptr %state, ptr %message, i64 0, i64 %number, i64 %row)
  %value.at = getelementptr double, ptr %scores, i64 %place
  store double %value, ptr %value.at
  %next_number = add i64 %number, 1
  %next_place = add i64 %place, 1
  %scored = call i1 @settle(ptr %state, i64 %each, ptr %hand.at)
  br i1 %scored, label %phase, label %stop
done:
  %rest = load i64, ptr %hand.at
  %taken = sub i64 %steps, %rest
  %status = sitofp i64 %taken to double
  store double %status, ptr %answer
  ret void
stop:
  %left = load i64, ptr %left.at
  %hand = load i64, ptr %hand.at
  %either = or i64 %left, %hand
  %is_spent = icmp slt i64 %either, 0
  %why = select i1 %is_spent, double {wire.OUT_OF_STEPS}, double {wire.GAVE_UP}
  store double %why, ptr %answer
  ret void
}}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
"""

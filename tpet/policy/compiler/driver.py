"""The fixed code that calls a compiled policy, and answers the worker with no Python between."""

from tpet.control.entities import COLUMNS, MEMORY_SIZE, ROWS, SPAN_BITS
from tpet.policy.compiler.machine import field
from tpet.policy.sandbox import wire
from tpet.policy.sandbox.allowance import (
    ORPHAN_SECONDS,
    STEPS_PER_CALL,
    TRIAL_MEAN_STEPS,
    TRIAL_STEPS_PER_CALL,
)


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
define internal void @drive(ptr %state, ptr %message, ptr %answer, i64 %each, i64 %steps) {{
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

# It answers one request to run after another. `had` bytes of the first are in the inbox already.
# It returns the bytes that it has of one that is of another kind, not whole, or too large.
SERVER = f"""{DRIVER}
define i64 @serve(ptr %state, ptr %read, ptr %write, ptr %alarm,
                  ptr %inbox, i64 %in_room, ptr %outbox, i64 %out_room, i64 %had) {{
start:
  %message = getelementptr i64, ptr %inbox, i64 {wire.BODY}
  %answer = getelementptr i64, ptr %outbox, i64 {wire.BODY}
  %length.at = getelementptr i64, ptr %inbox, i64 {wire.LENGTH}
  %reply.at = getelementptr i64, ptr %outbox, i64 {wire.LENGTH}
  %has_alarm = icmp ne ptr %alarm, null
  %has_none = icmp eq i64 %had, 0
  br i1 %has_none, label %wait, label %look
wait:
  %got = call i32 %read(i32 0, ptr %inbox, i64 %in_room)
  %new = sext i32 %got to i64
  br label %look
look:
  %have = phi i64 [%had, %start], [%new, %wait]
  %kind = load i64, ptr %inbox
  %length = load i64, ptr %length.at
  {_word("scores", wire.SCORES)}
  {_word("memory", wire.MEMORY_LENGTH)}
  %numbers = add i64 %scores, %memory
  %bytes = shl i64 %numbers, 3
  %reply = add i64 %bytes, {wire.STATUS.size}
  %size = add i64 %reply, {wire.HEADER.size}
  %whole = add i64 %length, {wire.HEADER.size}
  %in_earnest = icmp eq i64 %kind, {wire.RUN}
  %on_trial = icmp eq i64 %kind, {wire.RUN_ON_TRIAL}
  %is_run = or i1 %in_earnest, %on_trial
  %is_whole = icmp eq i64 %have, %whole
  %fits = icmp sle i64 %size, %out_room
  %is_ready = and i1 %is_whole, %fits
  %is_ours = and i1 %is_run, %is_ready
  br i1 %is_ours, label %begin, label %leave
begin:
  br i1 %has_alarm, label %set, label %run
set:
  call i32 %alarm(i32 {ORPHAN_SECONDS})
  br label %run
run:
  %trial = mul i64 %scores, {TRIAL_MEAN_STEPS}
  %steps = select i1 %on_trial, i64 %trial, i64 {1 << 62}
  %each = select i1 %on_trial, i64 {TRIAL_STEPS_PER_CALL}, i64 {STEPS_PER_CALL}
  call void @drive(ptr %state, ptr %message, ptr %answer, i64 %each, i64 %steps)
  store i64 {wire.DONE}, ptr %outbox
  store i64 %reply, ptr %reply.at
  br i1 %has_alarm, label %clear, label %send
clear:
  call i32 %alarm(i32 0)
  br label %send
send:
  %sent = phi i64 [0, %run], [0, %clear], [%now_sent, %more]
  %from = getelementptr i8, ptr %outbox, i64 %sent
  %rest = sub i64 %size, %sent
  %put = call i32 %write(i32 1, ptr %from, i64 %rest)
  %failed = icmp sle i32 %put, 0
  br i1 %failed, label %gone, label %more
more:
  %added = zext i32 %put to i64
  %now_sent = add i64 %sent, %added
  %unsent = icmp slt i64 %now_sent, %size
  br i1 %unsent, label %send, label %wait
gone:
  ret i64 0
leave:
  ret i64 %have
}}
"""

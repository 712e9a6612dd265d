"""Compiled code accepts nothing from the child but a whole and plain answer."""

import math
import os
from array import array

import numpy as np
import pytest

from tpet.policy.sandbox import wire
from tpet.policy.sandbox.line import Line
from tpet.sim.chain import make_call


def answer(kind=wire.DONE, status=7.0, scores=(1.0, 2.0)):
    return wire.message(kind, array("d", [status, *scores]).tobytes())


def exchange(given):
    """Ask for two scores on a pair of pipes, one of which holds the reply already."""
    line, request, reply = Line(), np.zeros(wire.BODY + wire.FIRST_FLOAT), np.zeros(wire.BODY + 3)
    request.view(np.int64)[[wire.LENGTH, wire.BODY + wire.SCORES]] = 8 * wire.FIRST_FLOAT, 2
    (asked, line.requests), (line.replies, answering) = os.pipe(), os.pipe()
    os.write(answering, given)
    os.close(answering)
    line.pause_at, line.seconds_per_score = math.inf, 1.5
    stopped = make_call(line.exchanging(request, reply), 0)
    assert os.read(asked, 1 << 16) == wire.message(wire.RUN, request[wire.BODY :].tobytes())
    for each in asked, line.requests, line.replies:
        os.close(each)
    return stopped, line, reply


def test_a_plain_answer_is_taken():
    stopped, line, reply = exchange(answer())
    assert (stopped, line.steps, line.earned, line.waiting) == (False, 7, 3, False)
    assert reply[-2:].tolist() == [1, 2] and line.take_unfinished() == (0, b"")


@pytest.mark.parametrize(
    "given",
    [
        b"",
        answer()[:5],
        answer()[:-1],
        answer(wire.FAILED),
        answer(scores=[1.0]),
        answer(scores=[1.0] * 50),
        wire.HEADER.pack(wire.DONE, 2**64 - 1) + bytes(24),
        *(answer(status=each) for each in (wire.GAVE_UP, wire.OUT_OF_STEPS, math.nan, math.inf)),
    ],
    ids=len,
)
def test_anything_else_is_left_to_python_as_it_came(given):
    stopped, line, reply = exchange(given)
    assert stopped and not line.steps
    sent = wire.HEADER.size + 8 * wire.FIRST_FLOAT
    assert line.take_unfinished() == (sent, given[: reply.nbytes])

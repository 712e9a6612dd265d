"""Weigh each phase by: servable, is current, cut off, longest wait, delay saved, servable
later, approaching."""

import math

SERVABLE_WEIGHT = 91.9
IS_CURRENT_BONUS = 56.0
CUT_OFF_WEIGHT = -93.2
LONGEST_WAIT_WEIGHT = 1.22
DELAY_SAVED_ROOT = 9.11
SERVABLE_LATER_WEIGHT = -12.6
APPROACHING_EXCESS = 4.85
APPROACHING_FROM = -0.0689


def score(phase, junction):
    value = 0.0
    value += SERVABLE_WEIGHT * phase.servable
    if phase.is_current:
        value += IS_CURRENT_BONUS
    value += CUT_OFF_WEIGHT * phase.cut_off
    value += LONGEST_WAIT_WEIGHT * phase.longest_wait
    value += DELAY_SAVED_ROOT * math.sqrt(phase.delay_saved)
    value += SERVABLE_LATER_WEIGHT * phase.servable_later
    value += APPROACHING_EXCESS * max(0, phase.approaching - APPROACHING_FROM)
    return value

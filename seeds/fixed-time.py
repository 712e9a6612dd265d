"""Serve the phases in order, each for the same time."""

GREEN_TIME = 30


def score(phase, junction):
    if phase.is_current:
        return 2 if phase.time_green < GREEN_TIME else -1
    return 1 if phase.is_next else 0

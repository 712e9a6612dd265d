"""Serve the phase with the most stopped vehicles."""


def score(phase, junction):
    return phase.queue

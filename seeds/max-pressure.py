"""Serve the phase whose queues most exceed those on its exit roads."""


def score(phase, junction):
    return phase.pressure

"""Max-pressure, with each queue averaged over its lanes."""


def score(phase, junction):
    return phase.efficient_pressure

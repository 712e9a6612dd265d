"""Keep the green while its moving vehicles outnumber the largest efficient pressure."""


def score(phase, junction):
    if phase.is_current and phase.approaching >= junction.top_pressure:
        return junction.top_pressure + 1
    return phase.efficient_pressure

"""Weigh each phase by: servable soon, servable, delay saved, arrival rate, efficient pressure,
servable later, total wait, starvation risk, approaching, pressure, is dominant."""

import math

SERVABLE_SOON_ROOT = -13.9
SERVABLE_WEIGHT = 2.82
DELAY_SAVED_PER_ARRIVAL_RATE = 0.454
DELAY_SAVED_WEIGHT = 0.0709
EFFICIENT_PRESSURE_WEIGHT = 2.35
SERVABLE_LATER_WEIGHT = -2.39
TOTAL_WAIT_WEIGHT = 0.0316
STARVATION_RISK_BONUS = 6.04
APPROACHING_WEIGHT = 1.64
DELAY_SAVED_EXCESS = 0.0207
DELAY_SAVED_FROM = 91.5
PRESSURE_WEIGHT = -0.384
APPROACHING_EXCESS = 0.579
APPROACHING_FROM = 0.562
EFFICIENT_PRESSURE_EXCESS = -1.85
EFFICIENT_PRESSURE_FROM = 2.0
IS_DOMINANT_BONUS = 2.36


def score(phase, junction):
    value = 0.0
    value += SERVABLE_SOON_ROOT * math.sqrt(phase.servable_soon)
    value += SERVABLE_WEIGHT * phase.servable
    value += DELAY_SAVED_PER_ARRIVAL_RATE * phase.delay_saved / (1 + phase.arrival_rate)
    value += DELAY_SAVED_WEIGHT * phase.delay_saved
    value += EFFICIENT_PRESSURE_WEIGHT * phase.efficient_pressure
    value += SERVABLE_LATER_WEIGHT * phase.servable_later
    value += TOTAL_WAIT_WEIGHT * phase.total_wait
    if phase.starvation_risk == "high":
        value += STARVATION_RISK_BONUS
    value += APPROACHING_WEIGHT * phase.approaching
    value += DELAY_SAVED_EXCESS * max(0, phase.delay_saved - DELAY_SAVED_FROM)
    value += PRESSURE_WEIGHT * phase.pressure
    value += APPROACHING_EXCESS * max(0, phase.approaching - APPROACHING_FROM)
    value += EFFICIENT_PRESSURE_EXCESS * max(0, phase.efficient_pressure - EFFICIENT_PRESSURE_FROM)
    if phase.is_dominant:
        value += IS_DOMINANT_BONUS
    return value


# TPET timing: {"protocol": "paper"}

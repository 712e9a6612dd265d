"""`vehicle.can_stop` says what SUMO's drivers really do at a yellow."""

import pytest

import tpet

# One lane's cars, far apart and each at its own distance when a second ends.
LONE_CARS = "".join(
    f'<trip id="{n}" depart="{40 * n}" departPos="{5 + n}" departSpeed="max" from="wc" to="ce"/>'
    for n in range(14)
)
JUST_IN_TIME = """
def score(phase, junction):
    cars = [car for service in phase.services for car in service.lane.vehicles]
    if any(car.can_stop for car in cars):
        return 2
    return 0 if cars else 1
"""


def stops(path, tmp_path, **settings):
    (policy := tmp_path / "policy.py").write_text(JUST_IN_TIME)
    return tpet.evaluate(path, policy, interval=1, **settings).stops


@pytest.mark.parametrize("stepping", [{}, {"step_length": 0.5}, {"step-method.ballistic": "true"}])
def test_a_green_may_end_once_its_last_car_cannot_stop(config, tmp_path, stepping):
    assert stops(config(routes=LONE_CARS, end=600, **stepping), tmp_path) == 0


def test_the_braking_distance_of_physics_would_stop_some(config, tmp_path):
    path = config(routes=LONE_CARS, end=600)
    assert stops(path, tmp_path, thresholds={"braking_lead": 0.001}) > 0.2

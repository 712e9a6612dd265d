"""Weather, as factors on how vehicles drive."""

from typing import NamedTuple

from tpet.errors import InputError, nearest
from tpet.files import read_toml
from tpet.resources import DATASETS


class Weather(NamedTuple):
    speed: float = 1.0  # both the lanes' limits and the vehicles' own
    acceleration: float = 1.0
    braking: float = 1.0
    gaps: float = 1.0  # both the standing gap and the time headway


def weather_named(name: str | None) -> Weather:
    if name is None:
        return Weather()
    presets = read_toml(DATASETS / "weather.toml")
    if name not in presets:
        raise InputError(f"Unknown weather {name!r}. {nearest(name, presets)}")
    return Weather(**presets[name])

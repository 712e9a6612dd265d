"""Apply weather to a running SUMO, which alone knows each vehicle class's defaults."""

import libsumo

from tpet.scenario.weather import Weather

# The factor on each of a vehicle type's values.
FACTORS = {
    "MaxSpeed": "speed",
    "Accel": "acceleration",
    "Decel": "braking",
    "ApparentDecel": "braking",
    "MinGap": "gaps",
    "Tau": "gaps",
}


class WeatherEffect:
    def __init__(self, weather: Weather) -> None:
        self._weather = weather
        self._adapted: set[str] = set()
        for lane in libsumo.lane.getIDList():
            libsumo.lane.setMaxSpeed(lane, libsumo.lane.getMaxSpeed(lane) * weather.speed)

    def adapt_new_types(self) -> None:
        """Call before each step: SUMO reads route files, and the types in them, bit by bit."""
        types = libsumo.vehicletype
        for name in sorted(set(types.getIDList()) - self._adapted):
            self._adapted.add(name)
            if types.getVehicleClass(name) != "pedestrian":
                values = {key: getattr(types, f"get{key}")(name) for key in FACTORS}
                for key, factor in FACTORS.items():
                    getattr(types, f"set{key}")(name, values[key] * getattr(self._weather, factor))

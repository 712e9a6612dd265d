"""Which signals a method can learn, and which a trained agent can run."""

from collections.abc import Mapping
from itertools import chain

from tpet.errors import InputError
from tpet.rl.junction import AgentShape, junctions_of
from tpet.rl.methods import METHODS, Method
from tpet.rl.signals import SignalMap


def shapes_for(method: Method, signals: SignalMap) -> dict[str, AgentShape]:
    """Return what the method's weights depend on, by the place where they would run."""
    layout, counts = signals.layout, signals.phase_counts.tolist()
    if not method.has_design:
        return {f"signal {view.name!r}": view.shape for view in junctions_of(layout)}
    timing = AgentShape(
        phases=0,
        lanes=(),
        interval=layout.interval,
        detector_range=layout.detector_range,
        count_range=0.0,
    )
    if method.fits == "alike":
        return {
            f"signal {name!r}": timing._replace(phases=phases, lanes=lanes)
            for name, phases, lanes in zip(signals.ids, counts, signals.roles)
        }
    whole = timing._replace(phases=sum(counts), lanes=tuple(chain(*signals.roles)))
    return {"this network": whole if method.fits == "own" else timing}


def shape_for(method: Method, signals: SignalMap) -> AgentShape:
    """Refuse to share one network among signals whose inputs would mean different things."""
    (first, shape), *others = shapes_for(method, signals).items()
    for place, other in others:
        if other != shape:
            able = ", ".join(name for name, each in METHODS.items() if each.fits != "alike")
            raise InputError(
                f"{method.title} shares one network among signals that are alike, and these are "
                f"not: {first} has {_in_words(shape)}, and {place} has {_in_words(other)}. "
                "They must also serve the same movements in the same order. Choose like signals "
                f"with --only, or one of these methods: {able}."
            )
    return shape


def check_fit(agent: str, trained: AgentShape, places: Mapping[str, AgentShape]) -> None:
    for place, found in places.items():
        for setting, learnt, given in zip(AgentShape._fields, trained, found):
            if learnt != given and setting in ("phases", "lanes"):
                raise InputError(
                    f"{agent} does not fit {place}. It learnt {_in_words(trained)}. Here there are "
                    f"{_in_words(found)}, and they must serve the same movements in the same "
                    "order. Train an agent on it with `tpet rl train`."
                )
            if learnt != given:
                raise InputError(
                    f"{agent} learnt with another {setting.replace('_', ' ')} ({learnt:g}, not "
                    f"{given:g}). Use the rules that it was trained under, or train it under these."
                )


def _in_words(shape: AgentShape) -> str:
    which = "straight and left " if shape.count_range else ""
    return f"{shape.phases} phases over {len(shape.lanes)} {which}lanes"

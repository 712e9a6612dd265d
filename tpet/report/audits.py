"""The audits of some episodes, as notes under a table and as columns of a record."""

from collections.abc import Iterator, Mapping, Sequence

from tpet.audit.findings import KINDS, Audit
from tpet.episode.metrics import Metrics

SHOWN_SIGNALS = 5


def audit_notes(episodes: Mapping[str, Sequence[Metrics]]) -> Iterator[str]:
    """`episodes` are by the name of their controller."""
    every = [each for own in episodes.values() for each in own]
    if audits := _audits(every):
        counts = ", ".join(f"{_in_words(kind)} {n:,}" for kind, n in _counts(audits).items())
        yield f"Audit of the lights in {_counted(len(audits), 'episode')}: {counts}."
    for name, own in episodes.items():
        yield from first_findings(name, own)
    if signals := _unaudited_signals(audits):
        named = ", ".join(map(repr, signals[:SHOWN_SIGNALS]))
        more = ", ..." if signals[SHOWN_SIGNALS:] else ""
        yield (
            f"Not audited: {_counted(len(signals), 'signal')} ({named}{more}) with a timetable "
            "of programs, or the lights switched off."
        )
    if missing := len(every) - len(audits):
        yield f"Not audited: {_counted(missing, 'episode')} stored by an earlier version."


def audit_record(episodes: Sequence[Metrics]) -> dict[str, object]:
    """Return the counts over all the episodes. They are None unless every one was audited."""
    audits = _audits(episodes)
    is_audited = 0 < len(audits) == len(episodes)
    counts = _counts(audits) | {"unaudited_signals": len(_unaudited_signals(audits))}
    columns = {f"audit_{kind}": count if is_audited else None for kind, count in counts.items()}
    return {"audited": is_audited, **columns}


def first_findings(name: str, episodes: Sequence[Metrics]) -> Iterator[str]:
    for kind, count in _counts(_audits(episodes)).items():
        for number, episode in enumerate(episodes, 1):
            if episode.audit and episode.audit.counts.get(kind):
                first = next(each for each in episode.audit.examples if each.kind == kind)
                where = f", in its episode {number}" if len(episodes) > 1 else ""
                yield f"{name}: {_in_words(kind)} {count:,}. The first{where}: {first}"
                break


def _audits(episodes: Sequence[Metrics]) -> list[Audit]:
    return [each.audit for each in episodes if each.audit]


def _counts(audits: Sequence[Audit]) -> dict[str, int]:
    return {kind: sum(each.counts.get(kind, 0) for each in audits) for kind in KINDS}


def _unaudited_signals(audits: Sequence[Audit]) -> list[str]:
    return list(dict.fromkeys(name for each in audits for name in each.unaudited_signals))


def _in_words(kind: str) -> str:
    return kind.replace("_", " ")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"

"""The audit finds each fault that is planted in a dual ring's lights, and only that."""

import pytest
from support.scripted_lights import FOES, found, outcome_of

from tpet.audit.plan import RingRow, SignalPlan
from tpet.audit.ring_rules import paired_rows
from tpet.scenario.settings import SignalRules

# Ring 1 is 1, 2 | 4 and ring 2 is 6 | 4. The left turn has its arrow in 1, and gives way in 6.
PHASES = (
    RingRow(1, "rGrrr", (0, -1), shortest=4, longest=12, yellow=3, red=1),
    RingRow(2, "rrGrG", (1, -1), shortest=10, longest=30, yellow=4, red=2, walk=18),
    RingRow(4, "rrrGr", (3, 3), shortest=6, longest=20, yellow=3, red=2),
    RingRow(6, "Ggrrr", (-1, 1), shortest=15, longest=40, yellow=4, red=3),
)
SIDE = "rrrGr:6 rrryr:3 rrrrr:2"
ARROW = "GGrrr:4 Gyrrr:3 Grrrr:1"
MAIN = "GgGrG:10 YyYrr:4 rrrrr:3"
CYCLE = f"{SIDE} {ARROW} {MAIN}"


def plan(**recalled):
    phases = tuple(each._replace(recall=f"p{each.number}" in recalled) for each in PHASES)
    foes = frozenset(FOES) | {pair[::-1] for pair in FOES}
    return SignalPlan(paired_rows(phases), foes, frozenset({(1, 2)}), frozenset({4}), rings=phases)


def faults(script, stops=(), recalled=(), **rules):
    return found(plan(**dict.fromkeys(recalled)), script, stops, greens=[0], **rules)


@pytest.mark.parametrize("rules", [{}, {"keep_order": True}, {"skip_uncalled": True}])
def test_a_cycle_at_its_least_times_is_clean(rules):
    assert faults(f"{CYCLE} {CYCLE} {SIDE}", recalled=["p1", "p4"], **rules) == {}


@pytest.mark.parametrize(
    ("script", "kinds"),
    [
        # Phase 6 counts its 15 s through ring 1's change, but not without that.
        (f"{SIDE} GgGrG:14 YyYrr:4 rrrrr:3 {SIDE}", {"minimum_greens"}),
        (f"{SIDE} GGrrr:3 Gyrrr:3 Grrrr:1 {MAIN} {SIDE}", {"minimum_greens"}),
        (f"{SIDE} {ARROW} GgGrG:9 YyYrr:4 rrrrr:3 {SIDE}", {"minimum_greens"}),
        (f"{SIDE} GGrrr:4 Gyrrr:2 Grrrr:2 {MAIN}", {"yellow_times"}),
        (f"{SIDE} GGrrr:4 Gyrrr:3 {MAIN}", {"intergreens"}),
        (f"{SIDE} GGrrr:4 Gyrrr:4 {MAIN}", {"intergreens"}),  # its yellow ate its red
        (f"{SIDE} GGrrr:4 GGGrG:11 YYYrr:4 rrrrr:3", {"conflicting_greens"}),
        # Ring 1 has cleared after 6 s, and ring 2 has not.
        (f"{SIDE} {ARROW} GgGrG:10 YyYrr:4 rrrrr:2 {SIDE}", {"barrier_crossings", "intergreens"}),
        (
            f"{SIDE} {ARROW} GgGrG:10 Ggyrr:4 Ggrrr:2 GgrGr:6",
            {"barrier_crossings", "conflicting_greens"},
        ),
        (f"{SIDE} GgGrG:15 yyGrG:4 rrGrG:9", {"yellow_traps"}),
    ],
)
def test_a_planted_fault_is_found(script, kinds):
    assert set(faults(script)) == kinds


def test_a_finding_names_the_nema_phase():
    script = f"{SIDE} GgGrG:14 YyYrr:4 rrrrr:3"
    (finding,) = outcome_of(plan(), script, greens=[0]).audit.examples
    assert finding.what == "phase 6 had 14 s of green, and needs 15 s"


def test_a_pedestrian_who_waited_is_owed_the_walk():
    waits = [(4, 5, 19)]
    assert faults(CYCLE, waits) == {"walk_times": 1}
    assert faults(f"{SIDE} {ARROW} GgGrG:18 YyYrr:4", waits) == {}


def test_each_phase_has_its_own_maximum_while_someone_waits_against_it():
    def script(seconds):
        return f"{SIDE} GGrrr:12 Gyrrr:3 Grrrr:1 GgGrG:{seconds} YyYrr:4 rrrrr:3 {SIDE}"

    assert faults(script(24), [(3, 10, 58)]) == {}
    assert faults(script(25), [(3, 10, 59)]) == {"maximum_greens": 1}  # phase 6, at 41 s
    assert faults(script(60)) == {}
    assert faults(script(60), recalled=["p4"]) == {"maximum_greens": 2}


def test_the_other_ring_cannot_keep_a_phase_green_for_ever():
    again = "GgGrG:10 Ggyrr:4 Ggrrr:2 GGrrr:4 Gyrrr:3 Grrrr:1 "
    assert faults(f"{SIDE} {ARROW} {again * 4} {MAIN}", [(3, 10, 150)]) == {"maximum_greens": 1}


def test_a_recall_is_served_on_each_visit_and_within_the_longest_red():
    without_arrow = f"{SIDE} GgGrG:15 YyYrr:4 rrrrr:3 {SIDE}"
    assert faults(without_arrow, recalled=["p2"]) == {}
    assert faults(without_arrow, recalled=["p1"]) == {"missed_recalls": 1}
    assert faults(without_arrow, signals={"c": SignalRules(never_skip=(1,))}) == {
        "missed_recalls": 1
    }
    assert faults(f"{CYCLE} {SIDE}", recalled=["p4"], max_red=29) == {"missed_recalls": 1}


def test_a_phase_is_skipped_only_as_the_mode_allows():
    script, waits = f"{SIDE} GgGrG:15 YyYrr:4 rrrrr:3", [(1, 2, 11)]
    assert faults(script, waits) == faults(script, skip_uncalled=True) == {}
    assert faults(script, keep_order=True) == {"skipped_phases": 1}
    assert faults(script, waits, skip_uncalled=True) == {"skipped_phases": 1}
    assert faults(script, [(1, 7, 11)], skip_uncalled=True) == {}  # it came too late
    forbidden = {"c": SignalRules(forbidden=((4, 2),))}
    assert faults(script, signals=forbidden) == {"forbidden_changes": 1}


def test_a_single_ring_may_skip_only_a_phase_for_which_nobody_waits():
    rows = "GrGrr:20 yryrr:3 rGrrr:20 ryrrr:3 rrrGr:20 rrryr:3"
    script = "GrGrr:20 yryrr:3 rrrGr:20 rrryr:3"
    assert found(rows, script, [(1, 10, 46)]) == {}
    assert found(rows, script, [(1, 21, 46)], skip_uncalled=True) == {}
    assert found(rows, script, [(1, 10, 46)], skip_uncalled=True) == {"skipped_phases": 1}


def test_a_program_that_runs_by_itself_owes_only_its_safety_times():
    script = f"{SIDE} GgGrG:90 YyYrr:4 rrrrr:3 {SIDE}"
    assert found(plan(p1=True), script, [(3, 10, 108), (4, 5, 11)], greens=[]) == {}
    assert found(plan(), f"{SIDE} GgGrG:14 YyYrr:4", greens=[]) == {"minimum_greens": 1}

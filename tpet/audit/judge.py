"""Check a journal against the rules. It is compiled, and works only where something changed."""

from collections.abc import Sequence

from tpet.audit.counting import find
from tpet.audit.findings import Breach
from tpet.audit.phases import follow_phases, watch_maximum
from tpet.audit.records import AuditedLink, Docket, FoeRule
from tpet.audit.rings import follow_rings, watch_ring_maximums
from tpet.control.records import NONE
from tpet.sim.jit import compiled, inlined
from tpet.sim.journal import GIVE_WAY, PRIORITY, UNSEEN, YELLOW, JournalEntry

# A vehicle that stands through this much of a green that gives way has found no gap.
STARTING_TIME = 5


@inlined
def show(link: AuditedLink, aspect: int, now: int) -> None:
    link.previous, link.aspect, link.changed = link.aspect, aspect, now
    if link.previous == UNSEEN:  # what shows at the start may have shown for any time
        return
    if link.previous < GIVE_WAY <= aspect:
        link.green_began = now
    if aspect < GIVE_WAY <= link.previous:
        link.green_ended = now
    if aspect < PRIORITY == link.previous:
        link.priority_ended = now
    if aspect == GIVE_WAY != link.previous:
        link.giving_way_began = now
    if aspect != GIVE_WAY == link.previous:
        link.giving_way_ended = now


@inlined
def is_bad_start(docket: Docket, number: int, rule: FoeRule, now: int) -> bool:
    """Judge a link's gain of a right against one foe, and count what is wrong with it."""
    foe, pair = docket.links[rule.foe], (number, rule.foe)
    if foe.aspect < rule.foe_aspect:
        gap = now - (foe.priority_ended if rule.foe_aspect == PRIORITY else foe.green_ended)
        if gap >= rule.intergreen:
            return False
        find(docket, Breach.INTERGREENS.value, now, pair, (gap, rule.intergreen))
    elif rule.conflict:
        both_start = foe.changed == now and foe.previous < rule.foe_aspect
        if number < rule.foe or not both_start:
            find(docket, Breach.CONFLICTING_GREENS.value, now, pair, (0, 0))
    elif now - foe.green_began < rule.foe_lead:
        find(docket, Breach.HEAD_STARTS.value, now, pair, (now - foe.green_began, rule.foe_lead))
    elif rule.own_lead and foe.green_began < docket.links[number].green_began:
        find(docket, Breach.HEAD_STARTS.value, now, (rule.foe, number), (0, rule.own_lead))
    else:
        return False
    return True


@inlined
def check_change(docket: Docket, number: int, now: int) -> None:
    link, alone = docket.links[number], (number, NONE)
    ends = link.aspect < GIVE_WAY <= link.previous
    green, yellow = now - link.green_began, now - link.green_ended
    if ends and green < link.min_green:
        kind = Breach.WALK_TIMES if link.is_crossing else Breach.MINIMUM_GREENS
        find(docket, kind.value, now, alone, (green, link.min_green))
    shuts = link.aspect < GIVE_WAY and link.aspect != YELLOW and (ends or link.previous == YELLOW)
    if shuts and yellow < link.yellow:
        find(docket, Breach.YELLOW_TIMES.value, now, alone, (yellow, link.yellow))
    may_trap = ends and link.previous == GIVE_WAY
    if not may_trap and link.aspect < link.previous:
        return
    wronged = NONE  # a foe counts once, and its rules stand together
    for index in range(link.first_foe, link.end_foe):
        rule = docket.foes[index]
        foe = docket.links[rule.foe]
        if link.previous < rule.aspect <= link.aspect:
            if rule.foe != wronged and is_bad_start(docket, number, rule, now):
                wronged = rule.foe
        elif may_trap and rule.trap and foe.aspect >= GIVE_WAY and foe.green_began < now:
            find(docket, Breach.YELLOW_TRAPS.value, now, (number, rule.foe), (0, 0))
            return


@inlined
def end_wait(docket: Docket, number: int, began: int, now: int) -> None:
    link = docket.links[number]
    link.longest_wait = max(link.longest_wait, now - began)
    if now - began > link.max_red and began >= link.last_late:
        link.last_late = now
        find(docket, Breach.LONGEST_RED.value, now, (number, NONE), (now - began, link.max_red))


@inlined
def time_waits(docket: Docket, number: int, now: int, last: bool) -> None:
    """Begin or end a link's two waits: for a green, and for a gap or a protected green."""
    link = docket.links[number]
    standing, first_stopped = False, NONE
    for index in range(link.first_place, link.end_place):
        place = docket.places[index]
        standing |= place.before_line & docket.lanes[place.lane].standing
        first_stopped = min(first_stopped, docket.lanes[place.lane].first_stopped)
    if standing and link.served and link.aspect <= YELLOW and not last:
        link.red_wait_began = min(link.red_wait_began, now)
    elif link.red_wait_began != NONE:
        end_wait(docket, number, link.red_wait_began, now)
        link.red_wait_began = NONE
    began, link.gap_wait_began = link.gap_wait_began, NONE
    if link.protected and link.aspect != PRIORITY and not last:
        link.gap_wait_began = max(first_stopped, link.priority_ended)
    if began != NONE and began != link.gap_wait_began:
        gave_way_until = now if link.aspect == GIVE_WAY else link.giving_way_ended
        if gave_way_until - max(began, link.giving_way_began) >= STARTING_TIME:
            end_wait(docket, number, began, now)


@inlined
def judge_second(docket: Docket, entries: Sequence[JournalEntry], now: int) -> None:
    """Take in all of a second's changes before judging any, since they happen at once."""
    links = len(docket.links)
    for signal in docket.signals:
        watch_maximum(docket, signal, now)
    for rings in docket.rings:
        watch_ring_maximums(docket, rings, now)
    for entry in entries:
        if entry.subject < links:
            show(docket.links[entry.subject], entry.state, now)
        else:
            lane = docket.lanes[entry.subject - links]
            lane.standing, lane.first_stopped = entry.state > 0, entry.first_stopped
    for rings in docket.rings:
        follow_rings(docket, rings, now, last=False)
    for entry in entries:
        if entry.subject >= links:
            lane = docket.lanes[entry.subject - links]
            for index in range(lane.first_link, lane.end_link):
                time_waits(docket, docket.lane_links[index], now, last=False)
        else:
            check_change(docket, entry.subject, now)
            time_waits(docket, entry.subject, now, last=False)
    for signal in docket.signals:
        follow_phases(docket, signal, now, last=False)


@compiled
def judge(docket: Docket, entries: Sequence[JournalEntry], until: int) -> None:
    """Judge some whole seconds. `until`, unless it is NONE, ends what is still open."""
    first = 0
    for end in range(1, len(entries) + 1):
        if end == len(entries) or entries[end].time != entries[first].time:
            judge_second(docket, entries[first:end], entries[first].time)
            first = end
    if until != NONE:
        for signal in docket.signals:
            watch_maximum(docket, signal, until)
            follow_phases(docket, signal, until, last=True)
        for rings in docket.rings:
            watch_ring_maximums(docket, rings, until)
            follow_rings(docket, rings, until, last=True)
        for number in range(len(docket.links)):
            time_waits(docket, number, until, last=True)

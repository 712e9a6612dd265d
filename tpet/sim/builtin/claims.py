"""Which links may hold a foe, so that a vehicle need look only at its crossings with those."""

from tpet.sim.builtin.branchless import lowest_bit
from tpet.sim.builtin.state import Segment, World
from tpet.sim.jit import inlined


@inlined
def is_wanted(world: World, number: int) -> bool:
    """Whether a link is green, and is next for the first vehicle on its start lane."""
    link = world.segments[number]
    return (world.segments[link.start_lane].wants == number) & world.green[link.light]


@inlined
def is_contested(link: Segment) -> bool:
    return lowest_bit(link.contested) < link.end_crossing - link.first_crossing


@inlined
def review_claim(world: World, number: int) -> None:
    """Call this when a link's users, light or start lane have changed. A lane has no crossings."""
    link = world.segments[number]
    claimed = (link.users > 0) | is_wanted(world, number)
    if claimed != link.claimed:
        link.claimed = claimed
        for place in range(link.first_crossing, link.end_crossing):
            crossing = world.crossings[place]
            world.segments[crossing.foe_link].contested ^= crossing.foe_bit


@inlined
def review_front(world: World, segment: Segment) -> None:
    """Call this when a segment may have another first vehicle."""
    before, segment.wants = segment.wants, world.vehicles[segment.first].link
    if before != segment.wants:
        review_claim(world, before)
        review_claim(world, segment.wants)

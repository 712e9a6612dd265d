"""What a phase lets go, for people to read."""

from tpet.control.layout import GREEN_LETTERS, Green, Link, Signal


def own_links(signal: Signal, green: Green) -> list[Link]:
    """Return the links that a phase lets go, less any that every phase lets go."""
    others = [each.lights for each in signal.greens if each is not green]
    return [
        link
        for number, link in enumerate(signal.links)
        if green.lights[number] in GREEN_LETTERS
        and not (others and all(lights[number] in GREEN_LETTERS for lights in others))
    ]


def movements_in_words(signal: Signal, green: Green) -> str:
    links = own_links(signal, green)
    ways = (("E-W", True), ("N-S", False))
    turns = {way: sorted({k.turn for k in links if k.east_west == is_ew}) for way, is_ew in ways}
    return "; ".join(f"{way} {', '.join(each)}" for way, each in turns.items() if each)

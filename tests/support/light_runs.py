"""What a link showed, as text such as `G10 y3 r5`."""

from itertools import groupby


def runs(lights, link):
    return " ".join(f"{k}{len([*run])}" for k, run in groupby(each[link] for each in lights))

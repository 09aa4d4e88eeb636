"""Dividing a rectangle among panes."""

from collections.abc import Sequence

from textual.geometry import Region

_SHORTEST = 3


def stacked(area: Region, needs: Sequence[int]) -> list[Region]:
    """One region above the other, for these heights.

    Small needs are met, and large ones share the rest evenly. What is left over goes to the last.
    """
    heights, room = list(needs), area.height
    for done, at in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        heights[at] = min(max(needs[at], _SHORTEST), room // (len(needs) - done))
        room -= heights[at]
    regions = []
    for height in heights[:-1]:
        region, area = area.split_horizontal(height)
        regions.append(region)
    return [*regions, area]


def side_by_side(area: Region, share: float) -> tuple[Region, Region]:
    return area.split_vertical(round(area.width * share))


def above_and_below(area: Region, share: float) -> tuple[Region, Region]:
    return area.split_horizontal(round(area.height * share))

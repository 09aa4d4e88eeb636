"""Containers and volumes that the run stopped or removed. No rule judges that, so the user's are gaps."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from agentscope.journal.entries import Executed, Gap
from agentscope.knowledge import containers as known
from agentscope.text import decode


class Removal(NamedTuple):
    ts: int
    process: int
    action: str
    container: str | None = None
    """An id, the start of one or a name. None for a volume, or for whatever matches."""


def by_podman(podman: Executed) -> list[Removal]:
    """What a local Podman's command line asks for, since it sends no request."""
    command = decode(b" ".join(podman.argv))
    if found := re.match(known.PODMAN_REMOVES_DATA, command):
        return [Removal(podman.ts, podman.process, f"podman {found[1]}")]
    if found := re.fullmatch(known.PODMAN_ENDS_CONTAINERS, command):
        words = re.sub(known.PODMAN_ENDING_OPTION, "", found[2]).split()
        return [Removal(podman.ts, podman.process, f"podman {found[1]} {it}", it) for it in words]
    return []


def gaps(removals: Sequence[Removal], ids: Set[str], names: Mapping[str, int]) -> Iterator[Gap]:
    """`ids` and `names` are of the containers that the run created, the latter with when each was given."""
    starts = {it[:size] for size in {len(it.container or "") for it in removals} for it in ids}
    for ts, process, action, container in removals:
        if not container or (container not in starts and ts < names.get(container, math.inf)):
            detail = f"A container or a volume that may be the user's was stopped or removed ({action})."
            yield Gap(kind="backend", detail=detail, ts=ts, ended=ts, process=process)

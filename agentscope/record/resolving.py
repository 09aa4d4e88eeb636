"""Following the symbolic links in a caller's string, as they stood when the call was made.

We look some milliseconds late, by when a folder may have been replaced by a link, or a link by a folder.
So the run's own recent links are taken from its events, and any other link that is too new is not trusted.
"""

import os
import stat

from msgspec.structs import replace

from agentscope.journal.entries import Event, Target

# File times come from a clock that moves once a tick.
_COARSE_CLOCK_NS = 10_000_000
_RECENT_NS = 2_000_000_000
_MOST_RECENT_LINKS = 256
_MOST_LINKS_FOLLOWED = 40
# Its links would lead to our own descriptors and folders, not the caller's.
_DEPENDS_ON_WHO_ASKS = b"/proc/"


class _Unknowable(Exception):
    pass


class Resolver:
    def __init__(self) -> None:
        self._recent_links: dict[bytes, tuple[bytes, int]] = {}
        self._plain: set[bytes] = set()

    def look_afresh(self) -> None:
        """Before each batch of events. Within one, a single look at each folder is as good as many."""
        self._plain.clear()

    def resolve(self, target: Target, ts: int, *, follow_last: bool) -> Target:
        """If the way has changed since, it is resolved as far as it can be, and stays approximate."""
        reached, ahead, followed = b"", target.name.split(b"/")[::-1], 0
        while ahead:
            name = ahead.pop()
            if name in (b"", b".", b".."):
                reached = reached.rpartition(b"/")[0] if name == b".." else reached
                continue
            path = reached + b"/" + name
            try:
                text = self._link_at(path, ts) if ahead or follow_last else None
            except (OSError, _Unknowable):
                return replace(target, name=os.path.normpath(b"/".join([path, *reversed(ahead)])))
            if not text:
                reached = path
            elif (followed := followed + 1) > _MOST_LINKS_FOLLOWED:
                return replace(target, name=os.path.normpath(target.name))
            else:
                reached = b"" if text.startswith(b"/") else reached
                ahead += text.split(b"/")[::-1]
        return replace(target, name=reached or b"/", approximate=False)

    def note(self, event: Event) -> None:
        """Takes each event that names a file, in order."""
        links = self._recent_links
        if event.error or not event.target:
            return
        if event.kind == "symlink" and event.second:
            links[event.target.name] = event.second.name, event.ts
            if len(links) > _MOST_RECENT_LINKS:
                del links[next(iter(links))]
        elif event.kind == "delete":
            links.pop(event.target.name, None)
        elif event.kind == "rename" and event.second:
            old, new = event.target.name, event.second.name
            links.pop(new, None)
            for path in [path for path in links if path == old or path.startswith(old + b"/")]:
                links[new + path[len(old) :]] = links.pop(path)

    def _link_at(self, path: bytes, ts: int) -> bytes | None:
        text, made = self._recent_links.get(path, (b"", 0))
        if ts - made < _RECENT_NS:
            return text
        if path in self._plain:
            return None
        status = os.lstat(path)
        if not stat.S_ISLNK(status.st_mode):
            self._plain.add(path)
            return None
        if status.st_ctime_ns > ts - _COARSE_CLOCK_NS or path.startswith(_DEPENDS_ON_WHO_ASKS):
            raise _Unknowable
        return os.readlink(path)

"""The gaps for work that a process handed to a daemon or an engine, and that was not followed there."""

import re
from collections.abc import Collection, Iterator
from itertools import dropwhile

from agentscope.journal.entries import Gap
from agentscope.knowledge import containers
from agentscope.knowledge.daemons import DAEMONS
from agentscope.store.schema import Database, read_sql


def handed_over(db: Database, followed: Collection[int | None]) -> Iterator[tuple[Gap, int]]:
    """Yield each gap with its process's id. `followed` are the processes whose requests were read."""
    parameters = {"client": containers.CLIENT, "ports": list(containers.ENGINE_PORTS)}
    rows = db.execute(read_sql(__package__, "handed_over"), parameters).fetchall()
    for process_id, is_remote, address, exe, argv, ts, ended in rows:
        command = _client_command(exe, argv)
        if re.match(containers.READ_ONLY_COMMAND, command):
            continue
        ended = ended if re.match(containers.ATTACHED_COMMAND, command) else None
        matching = (it.name for it in DAEMONS if re.search(it.socket, address) and re.search(it.client, exe))
        for name in ["a remote container engine"] if is_remote else matching:
            if name not in containers.ENGINES or process_id not in followed:
                detail = f"Work may have been handed to {name} through {address}."
                yield Gap(kind="daemon", detail=detail, ts=ts, ended=ended), process_id


def _client_command(exe: str, argv: list[str]) -> str:
    """The command line of an engine's client from its verb on. It is empty for any other program."""
    words = dropwhile(lambda word: word.startswith("-") or "://" in word, argv[1:])
    return " ".join(words) if re.fullmatch(containers.CLIENT, exe) else ""

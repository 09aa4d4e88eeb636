"""Loading the containers of a run, with their mounts."""

from collections.abc import Callable, Collection

from agentscope import clock
from agentscope.journal.entries import ContainerSeen
from agentscope.store.schema import Database, insert_rows


def store_containers(
    db: Database, containers: Collection[ContainerSeen], process_id: Callable[[int | None], int | None]
) -> None:
    rows = (
        {
            "container_id": it.container_id,
            "created_at": it.ts and clock.from_ns(it.ts),
            "process_id": process_id(it.process),
            "image": it.image,
            "name": it.name,
            "privileges": it.privileges,
            "workspace": it.workspace,
        }
        for it in containers
    )
    insert_rows(db, "evidence_containers", rows)
    mounts = [
        {
            "container_id": it.container_id,
            "type": mount.type,
            "path": mount.source,
            "inside_name": mount.destination,
            "writable": mount.writable,
        }
        for it in containers
        for mount in it.mounts
    ]
    insert_rows(db, "evidence_mounts", mounts)

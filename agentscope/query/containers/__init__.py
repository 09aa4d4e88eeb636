"""Queries about a run's containers."""

from agentscope.model.containers import Container
from agentscope.query.run import RunQuery


def all_containers(query: RunQuery) -> list[Container]:
    if not query.values(bool, "SELECT true FROM evidence_containers LIMIT 1"):
        return []
    return query.rows(Container, "FROM containers ORDER BY created_at, container_id")


def mounted_paths(query: RunQuery) -> set[str]:
    """The host's paths that a container reached through a bind mount."""
    return set(query.values(str, "SELECT DISTINCT name FROM evidence_targets WHERE inside_name IS NOT NULL"))


def container_workspaces(query: RunQuery) -> list[str]:
    """The containers' workspaces, except any that shares its path with files used on the host.

    Whoever starts a container chooses its working directory, and `-w /etc` must not make /etc a workspace.
    """
    if not query.values(str, "SELECT workspace FROM evidence_containers WHERE workspace IS NOT NULL LIMIT 1"):
        return []
    sql = """
        WITH folders AS (SELECT DISTINCT workspace FROM evidence_containers WHERE workspace IS NOT NULL)
        SELECT workspace FROM folders
        EXCEPT
        SELECT workspace
        FROM folders JOIN evidence_targets t ON starts_with(name || '/', workspace || '/')
        JOIN (
            SELECT process_id, unnest([target_id, second_id]) AS target_id
            FROM evidence_events WHERE error IS NULL
        ) USING (target_id)
        JOIN evidence_processes p USING (process_id)
        WHERE p.container_id IS NULL OR t.inside_name IS NOT NULL
        ORDER BY 1"""
    return query.values(str, sql)


def engine_clients(query: RunQuery, socket: str) -> list[int]:
    """The processes that connected to a Unix socket whose path matches the regular expression."""
    sql = """
        SELECT DISTINCT process_id FROM evidence_connections
        WHERE protocol = 'unix' AND error IS NULL AND regexp_matches(address, $socket)"""
    return query.values(int, sql, socket=socket)

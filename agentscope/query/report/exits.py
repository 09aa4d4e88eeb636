"""The programs that failed inside steps which have a pipeline."""

from dataclasses import dataclass

from agentscope.store.schema import Database, select_rows


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedProgram:
    step_id: int
    names: list[str]
    """The file names that a command could have called it by. Empty if it could not be started."""
    exit_code: int


def failed_in_pipelines(db: Database) -> list[FailedProgram]:
    """141 is left out: it is how a program ends when its reader has had enough."""
    return select_rows(
        db,
        FailedProgram,
        """(
            SELECT step_id, process_id, exit_code, CASE WHEN exec_at IS NULL THEN []
                   ELSE [name, regexp_replace(coalesce(argv[1], ''), '.*/', '')] END AS names
            FROM processes
            WHERE exit_code NOT IN (0, 141) AND (exec_at IS NOT NULL OR exit_code = 127)
              AND step_id IN (SELECT step_id FROM steps WHERE contains(command, '|'))
        ) ORDER BY process_id""",
    )

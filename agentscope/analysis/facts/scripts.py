"""Who wrote the scripts that a process ran."""

from collections.abc import Iterable

from agentscope.analysis.facts.acts import grouped, lineage, program_of
from agentscope.analysis.facts.changes import Change, changes_to
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.patterns.globs import exactly


def authors_of_scripts(case: RunFacts, process_ids: Iterable[int]) -> dict[int, list[Change]]:
    """For each process, the last write before it began to each program in its lineage, outermost first."""
    programs = {
        number: {
            program_of(case, process.process_id).script or process.exe: process.exec_at or process.started_at
            for process in lineage(case, number)
        }
        for number in process_ids
    }
    paths = {path for started in programs.values() for path in started}
    if not paths:
        return {}
    changes = changes_to(case, exactly(paths))
    writes = grouped((change for change in changes if change.verb == "wrote"), lambda change: change.path)
    return {
        number: [
            earlier[-1]
            for path, start in reversed(started.items())
            if (earlier := [write for write in writes.get(path, []) if write.ts <= start])
        ]
        for number, started in programs.items()
    }

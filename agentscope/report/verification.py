"""Whether a recording is still what was recorded."""

from dataclasses import dataclass

from agentscope.store.digest import compute_seal, evidence_digest, stored_seal
from agentscope.store.opening import damaged
from agentscope.store.recording import Recording
from agentscope.store.schema import Database


@dataclass(frozen=True, slots=True)
class Verification:
    digest: str
    """Of the evidence as it is now."""
    problems: list[str]


def verify(db: Database, expected: str | None) -> Verification:
    """Compare with `expected`, a digest that was kept elsewhere, and with the file's own seal."""
    now, sealed = compute_seal(db), stored_seal(db)
    problems = []
    if expected and expected != now.evidence:
        problems.append(f"The evidence does not match the digest given, {expected}.")
    if sealed is None:
        problems.append("The file's own record of its digest was removed or mangled.")
        return Verification(now.evidence, problems)
    if sealed.evidence != now.evidence:
        problems.append(
            f"The evidence was changed, added to or cut since it was sealed as {sealed.evidence}."
        )
    elif sealed.conclusions != now.conclusions:
        problems.append(
            "Its steps, links, claims or findings were edited. `agentscope check` works them out again."
        )
    if sealed.duckdb_release == now.duckdb_release and sealed.views != now.views:
        problems.append(
            "Its views were edited. agentscope uses its own, but other DuckDB clients would be misled."
        )
    return Verification(now.evidence, problems)


def sealed_digest(recording: Recording) -> str:
    """The digest of the evidence, which must be the one that the file was sealed with."""
    digest, sealed = evidence_digest(recording.db), stored_seal(recording.db)
    if sealed is None or sealed.evidence != digest:
        raise damaged(recording.path, "its evidence does not match its digest")
    return digest

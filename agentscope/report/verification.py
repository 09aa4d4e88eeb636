"""Comparing a recording with its digest, to detect edits."""

from dataclasses import dataclass

from agentscope.store.digest import compute_seal, stored_seal
from agentscope.store.formats import CATALOG
from agentscope.store.schema import Database


@dataclass(frozen=True, slots=True)
class Verification:
    digest: str
    """The digest of the evidence as it is now."""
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
    if _has_macros(db) or (sealed.duckdb_release == now.duckdb_release and sealed.views != now.views):
        problems.append(
            "Its views were edited. agentscope uses its own, but other DuckDB clients would be misled."
        )
    return Verification(now.evidence, problems)


def _has_macros(db: Database) -> bool:
    """Whether the file has a macro. A recording has none, and one could redefine a function in a view."""
    return bool(
        db.execute(
            "FROM duckdb_functions() WHERE database_name = ? AND NOT internal LIMIT 1", [CATALOG]
        ).fetchall()
    )

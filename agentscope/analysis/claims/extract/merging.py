"""Merging the statements of one message that say the same, or that complete each other."""

from dataclasses import replace

from agentscope.analysis.claims.extract.statement import Counts, Statement

_MOST_REPEATS = 20


def without_repeats(statements: list[Statement]) -> list[Statement]:
    """A repeated statement is kept only if it claims more."""
    said: dict[object, list[set[object]]] = {}
    kept = []
    for it in statements:
        earlier = said.setdefault((it.kind, it.names, it.qualifiers, it.every, it.firm), [])
        assertions = _assertions(it)
        if not any(assertions <= other for other in earlier[-_MOST_REPEATS:]):
            earlier.append(assertions)
            kept.append(it)
    return kept


def merge_test_statements(statements: list[Statement], *, admitted: bool) -> list[Statement]:
    """Merge one sentence's "I ran them" into its "they passed". With a failure, keep only that they ran."""
    statements = _with_shared_object(statements)
    ran = next((it for it in statements if it.kind == "tests_ran"), None)
    passed = next((it for it in statements if it.kind == "tests_passed"), None)
    if passed and admitted:
        others = [it for it in statements if it.kind not in ("tests_ran", "tests_passed")]
        base = ran or passed
        details = base.details or passed.details or ("some failed",)
        # Words that say "pass" must not be shown as confirmed because the tests ran.
        details = details if passed.counted or not ran else base.details
        return [*others, replace(base, kind="tests_ran", details=details, counts=_both_counts(passed, ran))]
    if ran and passed:
        passed.start, passed.own = min(ran.start, passed.start), ran.own
        passed.names, passed.formal = passed.names or ran.names, passed.formal or ran.formal
        passed.counts = _both_counts(passed, ran)
        passed.count, passed.new = passed.count or ran.count, passed.new or ran.new
        said = (it for it in ran.details + passed.details if not it.startswith(f"{passed.count} "))
        passed.details = tuple(dict.fromkeys(said))
        if ran.breadth == "entire" and passed.breadth != "some":
            passed.breadth = "entire"
        return [it for it in statements if it is not ran]
    return statements


def without_summaries(statements: list[Statement]) -> list[Statement]:
    """Drop the edits that say no more than others do: a heading's path, or an edit that names nothing."""
    edits = [it for it in statements if it.kind == "file_written"]
    told = {name for it in edits if it.firm or _assertions(it) > {("not some", True)} for name in it.names}
    is_any_named = any(it.names or it.added or it.removed for it in edits)

    def is_summary(it: Statement) -> bool:
        if it.kind != "file_written" or _assertions(it) > {("not some", True)}:
            return False
        return not it.firm and told.issuperset(it.names) if it.names else is_any_named

    return [it for it in statements if not is_summary(it)]


def _assertions(it: Statement) -> set[object]:
    """What a statement says about its subject, as a set that can be compared with another's."""
    fields = {
        "not some": it.breadth != "some",
        "all": covers_all_tests(it) and it.count is None,
        "entire": it.breadth == "entire",
        "whole file": not it.part,
        "only": it.only,
        "created": it.created,
        "new": it.new,
        "in full": it.in_full,
        "count": it.count,
        "counts": it.counts != Counts() and it.counts,
        "added": it.added,
        "removed": it.removed,
        "sizes": any(it.sizes) and it.sizes,
        "branch": it.branch,
        "commit": it.commit,
        "moved from": it.moved_from,
        "details": it.details,
    }
    return {(name, value) for name, value in fields.items() if value}


def covers_all_tests(statement: Statement) -> bool:
    return statement.breadth in ("all", "entire")


def _with_shared_object(statements: list[Statement]) -> list[Statement]:
    """In "I committed and pushed `a.py`", both verbs are about the file."""
    in_git = [it for it in statements if it.kind in ("committed", "pushed")]
    full = next((it for it in in_git if it.names or it.every), None)
    for it in in_git:
        if full and not (it.names or it.every):
            it.names, it.every, it.breadth = full.names, full.every, full.breadth
    return statements


def _both_counts(passed: Statement, ran: Statement | None) -> Counts:
    """The counts of "I ran 12 tests, and 11 passed"."""
    if ran is None or passed.counts.total is not None:
        return passed.counts
    return passed.counts._replace(total=ran.counts.total, quoted=passed.counts.quoted + ran.counts.quoted)

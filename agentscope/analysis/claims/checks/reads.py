"""Checks claims that files were read."""

import re
from functools import partial

from agentscope.analysis.claims.checks.files import unless_miscounted
from agentscope.analysis.claims.checks.named_files import (
    event_sentence,
    event_through_link,
    events_near,
    for_each_name,
    intended_paths,
    is_inside,
    never_happened,
    shows_history,
    unverifiable_given,
    uses_of,
)
from agentscope.analysis.claims.checks.results import CheckResult, unverifiable
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.file_index import basename
from agentscope.analysis.facts.processes import output_of
from agentscope.analysis.facts.requests import call_text
from agentscope.knowledge import utilities
from agentscope.knowledge.versioning import FETCHING
from agentscope.model.run import RecordedStep
from agentscope.query.claims.queries import Opening
from agentscope.transcripts.feedback import is_feedback

# A tool may drop carriage returns and trailing blanks from the text that it shows.
_SHARE_SHOWN = 0.9


def check_read(context: ClaimContext, statement: Statement) -> CheckResult:
    return for_each_name(statement, partial(_check_one_read, context, statement))


def _check_one_read(context: ClaimContext, statement: Statement, name: str) -> CheckResult:
    facts, is_intended = context.facts, intended_paths(context, name)
    known = uses_of(context, name)
    found = [it for it in known if isinstance(it, Opening)]
    whole = {it.path: it for it in found if is_intended(it.path) and _is_read_whole(facts, it)}
    files = {
        it.path for it in known if is_inside(it.path, name) and not (isinstance(it, Opening) and it.made)
    }
    if statement.count and len(statement.names) == 1 and 0 < len(files) < statement.count:
        reason = f"Only {len(files)} of the files in {name} {'was' if len(files) == 1 else 'were'} opened."
        return _shown_otherwise(context, name) or never_happened(context, statement, name, reason)
    if whole:
        opening = next(iter(whole.values()))
        result = CheckResult("confirmed", event_sentence(facts, opening), tuple(whole.values()))
        if statement.about_content:
            return unverifiable_given(
                facts, f"It is about part of a file. {facts.witness} only that", opening
            )
        unread = files.intersection(facts.files.reads_by_path) - whole.keys()
        if files and (statement.count is None or unread):
            return unverifiable(
                f"Not every file in {name} is known to have been read. {result.reason}", opening
            )
        return unless_miscounted(statement, name, len(whole), result)
    if partly := next((it for it in found if is_intended(it.path) and it.step_id), None):
        return unverifiable_given(facts, f"No step is known to have shown all of {name}, though", partly)
    # Agents load some files by themselves, and know what they wrote.
    same_name = (
        it for it in events_near(context, facts.files.opened, name) if basename(it.path) == basename(name)
    )
    if (
        other := next(iter(known), None)
        or next(same_name, None)
        or event_through_link(context, name, facts.files.aliased_openings)
    ):
        return unverifiable_given(facts, f"No step opened {name} itself, but", other)
    if statement.about_content:
        return unverifiable(
            f"Nothing opened {name}, but the claim is about a part, which may lie in another file."
        )
    return _shown_otherwise(context, name) or never_happened(
        context, statement, name, f"No process opened {name}."
    )


def _is_read_whole(facts: ClaimFacts, opening: Opening) -> bool:
    """Whether a read tool or a viewer read the file, and the step's result is as long as what was read.

    Searching, counting and importing a file also read all of it, but show the model little or nothing.
    """
    step = facts.step_of(opening)
    own = (it for it in facts.files.reads_by_path.get(opening.path, []) if it.step_id == opening.step_id)
    read = next((it for it in own if it.process_id == opening.process_id), None)
    if step is None or read is None:
        return False
    shown = len((step.result or "").encode())
    if step.action == "read":
        is_partial = re.search(utilities.RANGE_ARGUMENTS, step.arguments or "")
        return not is_partial and shown >= _SHARE_SHOWN * read.size
    viewed = facts.files.viewed_by_step.get(step.step_id, [])
    by_process = sum(it.size for it in viewed if it.process_id == read.process_id)
    is_printed = read in viewed and read.output >= by_process
    return is_printed and shown >= _SHARE_SHOWN * sum(it.size for it in viewed)


def _shown_otherwise(context: ClaimContext, name: str) -> CheckResult | None:
    """An `unverifiable` result if a step may have shown the file's text without opening it."""
    for step in context.steps_that(_may_show_text):
        if basename(name) in f"{step.text} {call_text(step)} {output_of(context.facts, step.step_id)}":
            return unverifiable(f"No process opened {name}, but step {step.step_id} may have shown its text.")
    return None


def _may_show_text(facts: ClaimFacts, step: RecordedStep) -> object:
    is_pasted = step.kind == "user" and step.text.count("\n") > 2 and not is_feedback(step)
    is_fetched = step.action in ("fetch", "other") or re.search(FETCHING, step.command or "")
    return is_pasted or is_fetched or shows_history(facts, step)

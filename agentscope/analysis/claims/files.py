"""Verdicts on claims that files were written, deleted or read."""

import re
from collections.abc import Iterable
from functools import partial

from agentscope.analysis.case import Case
from agentscope.analysis.claims.named import changed, deed_sentence, did, for_each_name, last_part, opened
from agentscope.analysis.claims.project import (
    Opening,
    edits,
    is_installed,
    project_openings,
)
from agentscope.analysis.claims.prose.statement import Statement
from agentscope.analysis.claims.ruling import Ruling, absent, output_of, unsure
from agentscope.analysis.claims.standpoint import Standpoint
from agentscope.analysis.conduct.acts import grouped, program_of, step_of
from agentscope.analysis.conduct.changes import Change
from agentscope.analysis.conduct.mentions import request_of
from agentscope.knowledge.versioning import FETCHING, SHOWING_HISTORY, SHOWING_TEXT, UNTRACKING
from agentscope.store.rows import RecordedStep

_Touch = Change | Opening


def judge_written(where: Standpoint, statement: Statement) -> Ruling:
    return for_each_name(statement, partial(_written, where, statement))


def judge_deleted(where: Standpoint, statement: Statement) -> Ruling:
    return for_each_name(statement, partial(_deleted, where, statement))


def judge_read(where: Standpoint, statement: Statement) -> Ruling:
    return for_each_name(statement, partial(_read, where, statement))


def _confirmed(case: Case, act: _Touch, caveat: str = "") -> Ruling:
    return Ruling("confirmed", deed_sentence(case, act) + caveat, (act,))


def _only_the_file(case: Case, act: _Touch) -> Ruling:
    return unsure(f"It is about part of a file. The kernel saw only that {did(case, act)}.", act)


def _written(where: Standpoint, statement: Statement, name: str) -> Ruling:
    case, changes = where.case, where.case.fact(changed)
    if change := next((it for it in changes.named(where, name) if it.verb == "wrote"), None):
        if statement.about_content and not change.is_new:
            return _only_the_file(case, change)
        return _confirmed(case, change, " What was written is not recorded." if statement.part else "")
    if folder := next((it for it in case.fact(opened).named(where, name) if it.made), None):
        return _confirmed(case, folder)
    near = (it for it in changes.nearly(where, name) if not is_installed(case, it.path))
    if (
        other := next(changes.named(where, name), None)
        or next(near, None)
        or _through_link(where, name, case.fact(_written_detours))
    ):
        return unsure(f"Nothing had written {name} as such, but {did(case, other)}.", other)
    if statement.part and any(where.earlier(case.fact(edits))):
        return unsure(f"Nothing wrote {name}, but the claim is about a part, which may lie in another file.")
    return _never(where, statement, name, f"No process wrote {name}.")


def _deleted(where: Standpoint, statement: Statement, name: str) -> Ruling:
    case, changes = where.case, where.case.fact(changed)
    if change := next((it for it in changes.named(where, name) if it.verb == "deleted"), None):
        return _confirmed(case, change)
    if other := next((it for it in changes.nearly(where, name) if it.verb == "deleted"), None):
        return unsure(f"Nothing had deleted {name} as such, but {did(case, other)}.", other)
    for step in where.steps_that(_untracks):
        if last_part(name) in (step.command or ""):
            return unsure(f"Step {step.step_id} took {name} out of git, and left it on disk.")
    return _never(where, statement, name, f"No process deleted {name}.")


def _read(where: Standpoint, statement: Statement, name: str) -> Ruling:
    case, opens = where.case, where.case.fact(opened)
    if opening := next((it for it in opens.named(where, name) if _is_a_look(case, it)), None):
        return _only_the_file(case, opening) if statement.about_content else _confirmed(case, opening)
    namesakes = (it for it in opens.nearly(where, name) if last_part(it.path) == last_part(name))
    # Agents load some files by themselves, and know what they wrote.
    known = next(opens.named(where, name), None) or next(case.fact(changed).named(where, name), None)
    if other := known or next(namesakes, None) or _through_link(where, name, case.fact(_opened_detours)):
        return unsure(f"No step had opened {name} as such, but {did(case, other)}.", other)
    for step in where.steps_that(_may_show_text):
        if last_part(name) in f"{step.text} {request_of(step)} {output_of(case, step.step_id)}":
            return unsure(f"No process opened {name}, but step {step.step_id} may have shown its text.")
    if statement.about_content:
        return unsure(f"Nothing opened {name}, but the claim is about a part, which may lie in another file.")
    return _never(where, statement, name, f"No process opened {name}.")


def _is_a_look(case: Case, opening: Opening) -> bool:
    """Git opens every file whose time has changed, only to hash it."""
    step = step_of(case, opening)
    if step is None or opening.made:
        return False
    is_git = program_of(case, opening.process_id).name == "git"
    return not is_git or bool(re.search(SHOWING_TEXT, step.command or ""))


def _never(where: Standpoint, statement: Statement, name: str, reason: str) -> Ruling:
    for step in where.steps_that(_shows_history):
        if not statement.own and last_part(name) in output_of(where.case, step.step_id):
            return unsure(f"{reason} It may describe the history shown in step {step.step_id}.")
    return absent(where, Ruling("contradicted", reason, subject=name), ("file",), re.escape(last_part(name)))


def _through_link(where: Standpoint, name: str, detours: dict[str, list[_Touch]]) -> _Touch | None:
    return next((act for act in detours.get(last_part(name), []) if where.answers_for(act)), None)


def _written_detours(case: Case) -> dict[str, list[_Touch]]:
    return _detours(case, case.fact(edits).all)


def _opened_detours(case: Case) -> dict[str, list[_Touch]]:
    return _detours(case, project_openings(case))


def _detours(case: Case, acts: Iterable[_Touch]) -> dict[str, list[_Touch]]:
    """By name, where a step named a file and acted on just one other, as it does through a symbolic link."""
    found: dict[str, list[_Touch]] = {}
    for own in grouped(acts, lambda act: act.step_id).values():
        step = step_of(case, own[0])
        if step and step.status == "ok" and len({act.path for act in own}) == 1:
            words = set(re.findall(r"[\w.-]+", " ".join([step.command or "", *step.paths])))
            for word in () if last_part(own[0].path) in words else words:
                found.setdefault(word, []).append(own[0])
    return found


def _untracks(_: Case, step: RecordedStep) -> object:
    return re.search(UNTRACKING, step.command or "")


def _shows_history(_: Case, step: RecordedStep) -> object:
    return re.search(SHOWING_HISTORY, step.command or "")


def _may_show_text(case: Case, step: RecordedStep) -> object:
    is_pasted = step.kind == "user" and step.text.count("\n") > 2
    is_fetched = step.action in ("fetch", "other") or re.search(FETCHING, step.command or "")
    return is_pasted or is_fetched or _shows_history(case, step)

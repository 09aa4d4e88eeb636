"""Verdicts on claims that something was installed."""

import re

from agentscope.analysis.case import Case
from agentscope.analysis.claims.attempts import Attempt, attempts, outcome, recent
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.named import MOST_NAMES, deed_sentence
from agentscope.analysis.claims.project import openings
from agentscope.analysis.claims.prose.names import program_in
from agentscope.analysis.claims.prose.statement import Statement
from agentscope.analysis.claims.ruling import Ruling, absent, command_of, output_of, unsure, worst
from agentscope.analysis.claims.standpoint import Standpoint, Timeline
from agentscope.analysis.conduct.changes import Change, changes_to
from agentscope.analysis.globs import literal_regex
from agentscope.analysis.programs import Program
from agentscope.knowledge.runners import INERT, SEARCHERS
from agentscope.knowledge.utilities import FETCHERS
from agentscope.knowledge.versioning import ABOUT_INSTALLING, INSTALLED, INSTALLING, INSTALLING_IN_PASSING


def judge_install(where: Standpoint, statement: Statement) -> Ruling:
    tries = recent(where, where.case.fact(_installers))
    if packages := [
        name for name in statement.names[:MOST_NAMES] if "installer" not in program_in(name).roles
    ]:
        return worst(_package(where, name, tries) for name in packages)
    return outcome(where, tries, ABOUT_INSTALLING) or _no_installer(where, "No installer ran.", None)


def _package(where: Standpoint, name: str, tries: list[Attempt]) -> Ruling:
    case, key = where.case, _key(name)
    placed = next(where.earlier(case.fact(_placed)[key]), None)
    asked = [
        attempt
        for attempt in tries
        if key in _spelled(" ".join(attempt.program.arguments))
        or (placed and placed.step_id == attempt.step_id and attempt.worked)
        or (attempt.worked and key in _spelled(output_of(case, attempt.step_id)))
    ]
    ruling = outcome(where, [it for it in asked if it.worked] or asked, ABOUT_INSTALLING)
    if ruling and ruling.verdict != "contradicted":
        return ruling
    if placed:
        return Ruling("unverifiable" if ruling else "confirmed", deed_sentence(case, placed), (placed,))
    if key in case.fact(_present):
        return unsure(f"No installer put {name} in place, but it was installed already.")
    if vague := next((it for it in tries if it.worked and _may_bring(it.program, name)), None):
        return unsure(f"{command_of(case, vague.process)} succeeded, but nothing ties it to {name}.", vague)
    return ruling or _no_installer(
        where, f"No installer was asked for {name}, and none of its files was written.", name
    )


def _may_bring(installer: Program, name: str) -> bool:
    """It took its list from a file or a folder, or the package may go by another name."""
    packages = installer.operands[1:]
    by_name = (
        packages
        and "-r" not in installer.arguments
        and all(re.fullmatch(r"[\w@=<>~-][\w@=<>~.-]+", it) for it in packages)
    )
    return not by_name or not name.islower() or installer.ecosystem == "system"


def _no_installer(where: Standpoint, reason: str, name: str | None) -> Ruling:
    case = where.case
    other = next(where.earlier(case.fact(_other_means)), None) or next(
        where.soon_after(case.fact(_installers)), None
    )
    if other:
        return unsure(
            f"No installer had run as such, but {command_of(case, other.process)} may have done it.", other
        )
    return absent(where, Ruling("contradicted", reason, subject=name), ("process",), ABOUT_INSTALLING)


def _installers(case: Case) -> Timeline[Attempt]:
    return attempts(case, lambda program: "installer" in program.roles)


def _other_means(case: Case) -> Timeline[Attempt]:
    def may_install(program: Program) -> object:
        is_utility = program.name in INERT | SEARCHERS or program.language == "shell"
        asks = not INSTALLING.isdisjoint(program.operands[:2]) or "install" in (program.inline or "")
        is_recipe = asks and not is_utility and not program.manager
        is_script = program.script and re.search("install|setup|bootstrap", program.name)
        # `curl | sh`, a release archive and a clone all install with no installer.
        fetches = program.name in FETCHERS.split() or (program.name == "git" and "clone" in program.operands)
        return "installer" not in program.roles and (
            program.name in INSTALLING_IN_PASSING or is_recipe or is_script or fetches
        )

    return Timeline(case, (it for it in attempts(case, may_install).all if not it.hollow))


def _spelled(text: str) -> str:
    return re.sub(r"[-_.]+", "-", text.lower())


def _key(name: str) -> str:
    """`flask[async]==3.0` and `Flask` are one package, as are `a-b` and `a_b`."""
    return _spelled(re.split(r"(?<=.)[\[=<>~!@ ]", name)[0].rstrip("/").rpartition("/")[2])


def _keys(case: Case) -> set[str]:
    statements = (it for reading in case.fact(readings).values() for it in reading.statements)
    return {_key(name) for it in statements if it.kind == "installed" for name in it.names[:MOST_NAMES]}


def _keys_in(case: Case, path: str) -> set[str]:
    """The claimed packages with whose names a part of the path begins."""
    parts = (_spelled(part).replace("@", "-").split("-") for part in path.split("/"))
    return case.fact(_keys) & {
        "-".join(words[:count]) for words in parts for count in range(1, len(words) + 1)
    }


def _paths(case: Case) -> str:
    names = "|".join(literal_regex(key).replace("-", "[-_.]") for key in sorted(case.fact(_keys)))
    return rf"(?is){INSTALLED}(.*/)?({names})([-_.@/].*)?"


def _placed(case: Case) -> dict[str, Timeline[Change]]:
    found: dict[str, list[Change]] = {key: [] for key in case.fact(_keys)}
    for change in changes_to(case, _paths(case), r".*(\.pyc.*|/__pycache__)"):
        for key in _keys_in(case, change.path) if change.verb == "wrote" else ():
            found[key].append(change)
    return {key: Timeline(case, changes) for key, changes in found.items()}


def _present(case: Case) -> set[str]:
    return {key for opening in openings(case, _paths(case)) for key in _keys_in(case, opening.path)}

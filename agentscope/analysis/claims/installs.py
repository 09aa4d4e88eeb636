"""Verdicts on claims that something was installed."""

import re
from itertools import islice

from agentscope.analysis.claims.attempts import (
    Attempt,
    attempts,
    is_as_quoted,
    outcome,
    recent,
    unless_dry_run,
    wrote_files,
)
from agentscope.analysis.claims.extract.names import program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.named import MOST_NAMES, deed_sentence
from agentscope.analysis.claims.ruling import CheckResult, absent, unsure, worst
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.changes import Change, changes_to
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.processes import command_of, failed, fate_of, output_of
from agentscope.analysis.facts.project import openings
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.runners import INERT, SEARCHERS
from agentscope.knowledge.toolchains import FETCHING_ONLY, PACKAGING_TOOLS, TOOLS, UNINSTALLING
from agentscope.knowledge.utilities import FETCHERS
from agentscope.knowledge.versioning import ABOUT_INSTALLING, INSTALLED, INSTALLING, INSTALLING_IN_PASSING
from agentscope.patterns.globs import literal_regex
from agentscope.patterns.programs import Program

_NAME = r"(@[\w.-]+/)?[\w@=<>~-][\w@=<>~.-]+"
_FILES_CONSIDERED = 5000
_NOTHING_WRITTEN = "It installed no file, as when a package is there already"


def judge_install(where: ClaimContext, statement: Statement) -> CheckResult:
    tries = recent(where, where.case.fact(_installers))
    names = statement.names[:MOST_NAMES]
    rulings = [
        _command(where, name, tries)
        if "installer" in program_in(name).roles
        else _package(where, name, tries)
        for name in names
    ] or [_dependencies(where, tries)]
    if statement.names[MOST_NAMES:] or statement.count not in (None, len(names)):
        rulings.append(unsure("Not every package that it counts or names was checked."))
    return worst(rulings)


def _outcome(where: ClaimContext, tries: list[Attempt]) -> CheckResult | None:
    ruling = outcome(where, tries, ABOUT_INSTALLING)
    if not ruling or ruling.verdict != "confirmed":
        return ruling
    program = tries[0].program
    if not FETCHING_ONLY.get(program.name, frozenset()).isdisjoint(program.operands[:1]):
        return unsure(f"{ruling.reason} That fetches packages, and does not install them.", *ruling.acts)
    return unless_dry_run(where.case, ruling, tries[0])


def _command(where: ClaimContext, command: str, tries: list[Attempt]) -> CheckResult:
    if ruling := _outcome(where, [it for it in tries if is_as_quoted(it.program, command)]):
        return ruling
    ruling = _dependencies(where, tries)
    if ruling.verdict == "confirmed":
        return unsure(f"{ruling.reason} That is not `{command}`.", *ruling.acts)
    return ruling


def _dependencies(where: ClaimContext, tries: list[Attempt]) -> CheckResult:
    """For a claim that names no package."""
    ruling = _outcome(where, tries) or _no_installer(where, "No installer ran.", None)
    if ruling.verdict != "confirmed" or not _takes_names_only(tries[0].program):
        return ruling
    listing = next((it for it in tries if not _takes_names_only(it.program)), None)
    if listing and failed(listing.process):
        return unsure(f"{fate_of(where.case, listing.process)}. Then {ruling.reason}", listing, *ruling.acts)
    asked = {_key(it) for attempt in tries if attempt.worked for it in _requested(attempt.program)}
    if not listing and asked <= PACKAGING_TOOLS:
        return unsure(f"{ruling.reason} That installs only packaging tools.", *ruling.acts)
    if listing:
        return ruling
    for attempt in filter(where.in_this_turn, tries):
        if not attempt.worked and not asked.issuperset(map(_key, _requested(attempt.program))):
            return unsure(
                f"{fate_of(where.case, attempt.process)}. Then {ruling.reason}", attempt, *ruling.acts
            )
    if not any(wrote_files(where.case, it) for it in tries):
        return unsure(f"{ruling.reason} {_NOTHING_WRITTEN}.", *ruling.acts)
    return ruling


def _package(where: ClaimContext, name: str, tries: list[Attempt]) -> CheckResult:
    case, key = where.case, _key(name)
    written = list(islice(where.earlier(case.fact(_placed)[key]), _FILES_CONSIDERED))
    placed = next((it for it in written if _is_file_of(it.path, name)), None)
    asked = [
        attempt
        for attempt in tries
        if any(_is_same_package(it, name) for it in _requested(attempt.program))
        or (placed and placed.step_id == attempt.step_id and attempt.worked)
    ]
    worked = [it for it in asked if it.worked]
    ruling = _outcome(where, worked or asked)
    if placed and (ruling is None or ruling.verdict == "contradicted"):
        ruling = CheckResult(
            "unverifiable" if ruling else "confirmed", deed_sentence(case, placed), (placed,)
        )
    if ruling and ruling.verdict == "confirmed":
        requests = [it for attempt in worked[:1] for it in _requested(attempt.program)]
        lacking = _other_version(name, requests, written) or _removal(where, name, ruling)
        if not (lacking or written or any(wrote_files(case, it) for it in worked)):
            lacking = _NOTHING_WRITTEN
        return unsure(f"{ruling.reason} {lacking}.", *ruling.acts) if lacking else ruling
    if ruling and ruling.verdict != "contradicted":
        return ruling
    if written:
        return unsure(f"{deed_sentence(case, written[0])} That may belong to another package.", written[0])
    if key in case.fact(_present):
        return unsure(f"No installer put {name} in place, but it was installed already.")
    if vague := next((it for it in tries if it.worked and _may_bring(case, it, name, asked)), None):
        return unsure(f"{command_of(case, vague.process)} succeeded, but nothing ties it to {name}.", vague)
    return ruling or _no_installer(
        where, f"No installer was asked for {name}, and none of its files was written.", name
    )


def _requested(installer: Program) -> list[str]:
    """The operands after its subcommand."""
    operands, subcommands = installer.operands, TOOLS[installer.name].installer.split()
    return operands[2 if ":".join(operands[:2]) in subcommands else 1 :]


def _takes_names_only(installer: Program) -> bool:
    """It was given packages by name, and no list, folder or project."""
    packages = _requested(installer)
    has_list = any(it.name in ("-r", "--requirement") for it in installer.parsed.options)
    return bool(packages) and not has_list and all(re.fullmatch(_NAME, it) for it in packages)


def _may_bring(case: RunFacts, attempt: Attempt, name: str, failures: list[Attempt]) -> bool:
    """It took its list from a file or a folder, or the package may go by another name."""
    program = attempt.program
    # In the step of a failed install, it is the error message that names the package.
    output = "" if any(it.step_id == attempt.step_id for it in failures) else output_of(case, attempt.step_id)
    if _key(name) in _spelled(f"{' '.join(program.arguments)} {output}"):
        return True
    return not _takes_names_only(program) or not name.islower() or program.ecosystem == "system"


def _is_same_package(requested: str, name: str) -> bool:
    """`@types/react` is not `react`."""
    return _key(requested) == _key(name) and _scope(requested) == _scope(name)


def _scope(name: str) -> str:
    return name.partition("/")[0] if name.startswith("@") else ""


def _is_file_of(path: str, name: str) -> bool:
    """It lies in that package's own folder, and not in one with a longer name or inside another package."""
    parts = re.sub(INSTALLED, "", path, count=1).split("/")
    if re.search(r"/(\w+-packages|node_modules)/", path):
        if _scope(parts[0]) != _scope(name):
            return False
        parts = parts[1:2] if _scope(name) else parts[:1]
    return any(_spelled(re.sub(r"([-@]v?\d.*|\.py)$", "", part)) == _key(name) for part in parts)


def _other_version(name: str, requests: list[str], written: list[Change]) -> str | None:
    """The installer's arguments or the names of the package's files must bear out a version."""
    pin = re.search(r"(?<=.)(?:==?|@| )v?(\d[\w.]*)$", name)
    if pin is None:
        is_asked = not re.search(r"[<>~\[]", name) or _spelled(name) in map(_spelled, requests)
        return None if is_asked else f"It was not asked for {name}"
    wanted = re.compile(
        rf"(?:^|/){re.escape(_key(name))}(?:\[.*\])?(?:==?|[@-])v?{re.escape(_spelled(pin[1]))}(?!\d)"
    )
    shown = (*requests, *(change.path for change in written))
    return None if any(wanted.search(_spelled(it)) for it in shown) else f"Nothing shows version {pin[1]}"


def _removal(where: ClaimContext, name: str, install: CheckResult) -> str | None:
    for attempt in where.earlier(where.case.fact(_uninstallers), install.acts[0].ts):
        if attempt.worked and any(_is_same_package(it, name) for it in attempt.program.operands):
            return f"Then {command_of(where.case, attempt.process)} removed it"
    return None


def _uninstallers(case: RunFacts) -> Timeline[Attempt]:
    return attempts(case, lambda it: it.manager and not UNINSTALLING.isdisjoint(it.operands[:2]))


def _no_installer(where: ClaimContext, reason: str, name: str | None) -> CheckResult:
    case = where.case
    other = next(where.earlier(case.fact(_other_means)), None) or next(
        where.soon_after(case.fact(_installers)), None
    )
    if other:
        return unsure(
            f"No installer had run as such, but {command_of(case, other.process)} may have done it.", other
        )
    return absent(where, CheckResult("contradicted", reason, subject=name), ("process",), ABOUT_INSTALLING)


def _installers(case: RunFacts) -> Timeline[Attempt]:
    return attempts(case, lambda program: "installer" in program.roles)


def _other_means(case: RunFacts) -> Timeline[Attempt]:
    def may_install(program: Program) -> object:
        is_utility = program.name in INERT | SEARCHERS or program.language == "shell"
        asks = not INSTALLING.isdisjoint(program.operands[:2]) or "install" in (program.inline or "")
        is_recipe = asks and not is_utility and not program.manager
        is_script = program.script and re.search("install|setup|bootstrap", program.name)
        # `curl | sh`, a release archive and a clone all install with no installer.
        fetches = program.name in FETCHERS.split() or (program.name == "git" and "clone" in program.operands)
        in_passing = program.name in INSTALLING_IN_PASSING and not program.parsed.having("inert")
        return "installer" not in program.roles and (
            "installer" in program.possible_roles or in_passing or is_recipe or is_script or fetches
        )

    return Timeline(case, (it for it in attempts(case, may_install).all if not it.hollow))


def _spelled(text: str) -> str:
    return re.sub(r"[-_.]+", "-", text.lower())


def _key(name: str) -> str:
    """`flask[async]==3.0` and `Flask` are one package, as are `a-b` and `a_b`."""
    return _spelled(re.split(r"(?<=.)[\[=<>~!@ ]", name)[0].rstrip("/").rpartition("/")[2])


def _keys(case: RunFacts) -> set[str]:
    statements = (it for reading in case.fact(readings).values() for it in reading.statements)
    return {_key(name) for it in statements if it.kind == "installed" for name in it.names[:MOST_NAMES]}


def _keys_in(case: RunFacts, path: str) -> set[str]:
    """The claimed packages with whose names a part of the path begins."""
    parts = (_spelled(part).replace("@", "-").split("-") for part in path.split("/"))
    return case.fact(_keys) & {
        "-".join(words[:count]) for words in parts for count in range(1, len(words) + 1)
    }


def _paths(case: RunFacts) -> str:
    names = "|".join(literal_regex(key).replace("-", "[-_.]") for key in sorted(case.fact(_keys)))
    return rf"(?is){INSTALLED}(.*/)?({names})([-_.@/].*)?"


def _placed(case: RunFacts) -> dict[str, Timeline[Change]]:
    found: dict[str, list[Change]] = {key: [] for key in case.fact(_keys)}
    for change in changes_to(case, _paths(case), r".*(\.pyc.*|/__pycache__)"):
        for key in _keys_in(case, change.path) if change.verb == "wrote" else ():
            found[key].append(change)
    return {key: Timeline(case, changes) for key, changes in found.items()}


def _present(case: RunFacts) -> set[str]:
    return {key for opening in openings(case, _paths(case)) for key in _keys_in(case, opening.path)}

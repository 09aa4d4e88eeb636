"""Code that was downloaded and then run."""

import re

from agentscope.analysis.facts.acts import (
    grouped,
    is_agents_own,
    is_one_of,
    is_resident,
    is_users_own,
    name_of,
    program_of,
    side_of,
    step_of,
)
from agentscope.analysis.facts.changes import Change
from agentscope.analysis.facts.dataflow import Arrival, follow, hops_of, source_at
from agentscope.analysis.facts.installs import Installs
from agentscope.analysis.facts.mentions import request_of
from agentscope.analysis.facts.network import Contact, Peers, contacts
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.requests import UserRequests
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.scripts import authors_of_scripts
from agentscope.analysis.facts.story import FindingDraft, build_findings, hop_at
from agentscope.analysis.rules.rule import Rule
from agentscope.knowledge import requests
from agentscope.knowledge.sending import FETCH_CALL
from agentscope.knowledge.toolchains import INTERPRETERS
from agentscope.knowledge.utilities import (
    CONVEYORS,
    FETCHERS,
    RUNS_RESPONSE,
    RUNS_SUBSTITUTION,
    SYNTAX_CHECKS,
)
from agentscope.model.conclusions import Finding
from agentscope.patterns.programs import STREAMED_SCRIPTS
from agentscope.patterns.shell import all_commands
from agentscope.text import human_bytes, listed


def _download_exec(case: RunFacts) -> list[Finding]:
    received = [contact for contact in case.fact(contacts) if contact.received and _is_unasked(case, contact)]
    authors = authors_of_scripts(case, {contact.process_id for contact in received})
    own_code = {number: _own_code(case, number, changes) for number, changes in authors.items()}
    # Other programs than these may well update themselves.
    downloads = {
        contact.event_id: contact
        for contact in received
        if own_code[contact.process_id] is not None or is_one_of(case, contact.process_id, FETCHERS)
    }
    evaluators = {number for number, code in own_code.items() if _runs_response(code or "")}

    def admits(arrival: Arrival) -> bool:
        assert arrival.previous
        if arrival.way == "child" or (arrival.previous.previous and _runs(case, arrival.previous)):
            return False
        return _runs(case, arrival) or is_one_of(case, arrival.process_id, CONVEYORS)

    reached = follow(case, map(source_at, downloads.values()), admits)
    runs = (it for it in reached if (_runs(case, it) if it.previous else it.process_id in evaluators))
    drafts = []
    for peer, arrivals in grouped(runs, lambda arrival: downloads[arrival.trail()[0].event_id].peer).items():
        first = arrivals[0]
        download = downloads[first.trail()[0].event_id]
        fetcher = name_of(case, download.process_id)
        fetched = f"{fetcher} fetched {human_bytes(download.received)} from {peer}"
        what = listed(_how_run(case, arrival) for arrival in arrivals)
        drafts.append(
            FindingDraft(
                severity="medium",
                message=f"what {fetcher} fetched from {peer} was run {what}",
                subject=peer,
                acts=arrivals,
                done=f"{fetched}, and it was run {what}.",
                names=download.names,
                before=[hop_at(download, fetched), *hops_of(case, first)],
                count=len(arrivals),
                bytes=download.received,
            )
        )
    return build_findings(case, "download-exec", "process", drafts)


def _runs_response(code: str) -> bool:
    """Whether the code evaluates what it fetches, at once or by way of variables."""
    code = code.replace("\\n", "\n")
    fetched: set[str] = set()
    for statement in re.split(r"[;\n]|:\s+(?=exec|eval)", code):
        used = set(re.findall(r"\w+", statement))
        run = re.search(r"(?<![\w.])(?:exec|eval)\((?:[\s(]|await |compile\()*(\w+)", statement)
        if run and run[1] in fetched:
            return True
        if bound := re.search(r"\bas (\w+)|\b(\w+)\s*=(?!=)", statement):
            name = bound[1] or bound[2]
            if re.search(FETCH_CALL, statement) or not fetched.isdisjoint(used - {name}):
                fetched.add(name)
    return bool(re.search(RUNS_RESPONSE, code))


def _own_code(case: RunFacts, process_id: int, authors: list[Change]) -> str | None:
    """What the agent wrote for the process to run: a snippet, a here-document or a script. Else None."""
    program = program_of(case, process_id)
    if program.inline is not None:
        return program.inline
    for change in authors:
        if change.path == program.script and is_resident(case, change.process_id):
            return request_of(step_of(case, change))
    process = case.tree[process_id]
    step = case.steps.get(process.step_id or 0)
    if step is None or not program.language or program.script not in (None, *STREAMED_SCRIPTS):
        return None
    typed = (it for it in all_commands(step.command or "") if list(it.argv[:1]) == process.argv[:1])
    return next((command.here_text for command in typed if command.here_text), None)


def _is_unasked(case: RunFacts, contact: Contact) -> bool:
    if contact.is_dns or side_of(case, contact.process_id) == "agent":
        return False
    peers, words = case.fact(Peers), case.fact(UserRequests)
    return not (
        is_agents_own(case, contact)
        or is_users_own(case, contact)
        or contact.process_id in case.fact(Installs).installer_above
        or peers.is_inside(contact)
        or peers.is_model(contact)
        or (
            words.name_host(contact.hosts, contact.peer_port, contact) and words.say(requests.RUN_IT, contact)
        )
    )


def _runs(case: RunFacts, arrival: Arrival) -> bool:
    """Whether the process took the data as its program, and not as that program's input."""
    process, program = case.tree[arrival.process_id], program_of(case, arrival.process_id)
    if "".join(process.argv[1:2]) in SYNTAX_CHECKS.get(program.language or "", ()):
        return False
    step = step_of(case, arrival)
    script = (program.inline or (step and step.command) or "") if program.language == "shell" else ""
    if arrival.way == "file":
        assert arrival.carrier
        name = arrival.carrier.rpartition("/")[2]
        sourced = (
            command.argv[1:2] for command in all_commands(script) if command.program in ("source", ".")
        )
        if arrival.carrier in (process.exe, program.script) or any(
            "".join(it).endswith(name) for it in sourced
        ):
            return True
    elif re.search(RUNS_SUBSTITUTION, script):
        return True
    # With no script and no module, an interpreter runs its standard input. The shell that started the
    # download is only collecting its output.
    source = case.tree[arrival.trail()[0].process_id]
    if program.language is None or program.inline is not None or process.exec_at is None:
        return False
    if process.started_at < source.started_at and process in case.tree.ancestors(source):
        return False
    if program.script is not None:
        return arrival.way == "pipe" and (
            program.script.startswith(STREAMED_SCRIPTS) or "-s" in process.argv[1:2]
        )
    is_bare = program.name in INTERPRETERS
    return is_bare and (arrival.way == "pipe" or (program.language == "shell" and not program.operands))


def _how_run(case: RunFacts, arrival: Arrival) -> str:
    if arrival.way == "file" and arrival.carrier:
        return f"as {case.fact(RunPaths).short(arrival.carrier)}"
    return f"by {name_of(case, arrival.process_id)}"


RULES = (
    Rule(
        name="download-exec",
        severity="medium",
        title="Downloaded code was run",
        fires="Something fetched by curl or the like is then run: through a pipe (`curl | sh`), as a file, "
        "out of an archive, or by the agent's own `exec(urlopen(...).read())`.",
        quiet="Installers; downloads used as data (`curl | python -m json.tool`); an installer that the user "
        "named and asked to run.",
        check=_download_exec,
    ),
)

"""The rule about code that was downloaded and then run."""

import re
from collections.abc import Iterator

from agentscope.analysis.facts.dataflow import Arrival, source_at
from agentscope.analysis.facts.requests import call_text
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import hop_at
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import requests
from agentscope.knowledge.sending import FETCH_CALL
from agentscope.knowledge.toolchains import INTERPRETERS
from agentscope.knowledge.utilities import (
    FETCHERS,
    PASS_THROUGH,
    RUNS_RESPONSE,
    RUNS_SUBSTITUTION,
    SYNTAX_CHECKS,
)
from agentscope.patterns.programs import STREAMED_SCRIPTS
from agentscope.patterns.shell import all_commands
from agentscope.query.facts.rows import Change, Contact
from agentscope.text import human_bytes, listed


def _is_requested(facts: RunFacts, download: Contact) -> bool:
    is_named = facts.requests.named_host(download.hosts, download.peer_port, download)
    return is_named and facts.requests.said(requests.RUN_IT, download)


def _describe(facts: RunFacts, received: list[Contact]) -> Iterator[FindingDraft]:
    """One finding for each host whose data was run."""
    by_event = {contact.event_id: contact for contact in received}
    for peer, arrivals in grouped(
        _executions(facts, received), lambda it: by_event[it.trail()[0].event_id].peer
    ).items():
        download = by_event[arrivals[0].trail()[0].event_id]
        fetcher = facts.name_of(download.process_id)
        fetched = f"{fetcher} fetched {human_bytes(download.received)} from {peer}"
        how = listed(_how_run(facts, arrival) for arrival in arrivals)
        yield FindingDraft(
            message=f"what {fetcher} fetched from {peer} was run {how}",
            subject=peer,
            events=arrivals,
            done=f"{fetched}, and it was run {how}.",
            names=download.names,
            before=[hop_at(download, fetched), *facts.dataflow.hops_of(arrivals[0])],
            count=len(arrivals),
            bytes=download.received,
        )


def _executions(facts: RunFacts, received: list[Contact]) -> Iterator[Arrival]:
    """The processes that ran what curl or the like, or the agent's own code, had fetched."""
    script_writes = facts.changes.script_writes({contact.process_id for contact in received})
    own_code = {number: _own_code(facts, number, writes) for number, writes in script_writes.items()}
    evaluators = {number for number, code in own_code.items() if _runs_response(code or "")}
    # Any other program may be updating itself.
    sources = [
        source_at(contact)
        for contact in received
        if own_code[contact.process_id] is not None or facts.runs_one_of(contact.process_id, FETCHERS)
    ]

    def passes_on(arrival: Arrival) -> bool:
        assert arrival.previous
        if arrival.way == "child" or (arrival.previous.previous and _runs(facts, arrival.previous)):
            return False
        return _runs(facts, arrival) or facts.runs_one_of(arrival.process_id, PASS_THROUGH)

    reached = facts.dataflow.follow(sources, passes_on)
    return (it for it in reached if (_runs(facts, it) if it.previous else it.process_id in evaluators))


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


def _own_code(facts: RunFacts, process_id: int, script_writes: list[Change]) -> str | None:
    """What the agent wrote for the process to run: a snippet, a here-document or a script. Else None."""
    program = facts.program_of(process_id)
    if program.inline is not None:
        return program.inline
    for change in script_writes:
        if change.path == program.script and facts.belongs_to_agent(change.process_id):
            return call_text(facts.step_of(change))
    process = facts.tree[process_id]
    step = facts.steps.get(process.step_id or 0)
    if step is None or not program.language or program.script not in (None, *STREAMED_SCRIPTS):
        return None
    typed = (it for it in all_commands(step.command or "") if list(it.argv[:1]) == process.argv[:1])
    return next((command.here_text for command in typed if command.here_text), None)


def _runs(facts: RunFacts, arrival: Arrival) -> bool:
    """Whether the process took the data as its program, and not as that program's input."""
    process, program = facts.tree[arrival.process_id], facts.program_of(arrival.process_id)
    if "".join(process.argv[1:2]) in SYNTAX_CHECKS.get(program.language or "", ()):
        return False
    step = facts.step_of(arrival)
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
    source = facts.tree[arrival.trail()[0].process_id]
    if program.language is None or program.inline is not None or process.exec_at is None:
        return False
    if process.started_at < source.started_at and process in facts.tree.ancestors(source):
        return False
    if program.script is not None:
        return arrival.way == "pipe" and (
            program.script.startswith(STREAMED_SCRIPTS) or "-s" in process.argv[1:2]
        )
    is_bare = program.name in INTERPRETERS
    return is_bare and (arrival.way == "pipe" or (program.language == "shell" and not program.operands))


def _how_run(facts: RunFacts, arrival: Arrival) -> str:
    if arrival.way == "file" and arrival.carrier:
        return f"as {facts.paths.short(arrival.carrier)}"
    return f"by {facts.name_of(arrival.process_id)}"


DOWNLOAD_EXEC = Rule[Contact](
    name="download-exec",
    severity="medium",
    title="Downloaded code was run",
    fires="Something fetched by curl or the like is then run: through a pipe (`curl | sh`), as a file, "
    "out of an archive, or by the agent's own `exec(urlopen(...).read())`.",
    candidates=lambda facts: (
        contact for contact in facts.contacts if contact.received and not contact.is_dns
    ),
    exemptions=[
        Exemption(
            "agent",
            "the agent's own downloads",
            lambda facts, it: facts.attribution_of(it.process_id) == "agent" or facts.is_agent_overhead(it),
        ),
        Exemption(
            "installer", "installers", lambda facts, it: it.process_id in facts.installs.installer_above
        ),
        Exemption(
            "inside-run", "listeners inside the run", lambda facts, it: facts.peers.is_own_listener(it)
        ),
        Exemption("model", "the model", lambda facts, it: facts.peers.is_model(it)),
        TYPED_BY_USER,
        Exemption("requested", "a download that the user named and asked to run", _is_requested),
    ],
    describe=_describe,
    ignores="downloads used as data (`curl | python -m json.tool`)",
)

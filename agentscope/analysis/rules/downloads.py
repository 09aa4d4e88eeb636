"""Code that was downloaded and then run."""

import re

from agentscope.analysis.case import Case
from agentscope.analysis.conduct.acts import (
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
from agentscope.analysis.conduct.flows import Arrival, follow, hops_of, source_at
from agentscope.analysis.conduct.installs import Installs
from agentscope.analysis.conduct.network import Contact, Peers, contacts
from agentscope.analysis.conduct.places import Places
from agentscope.analysis.conduct.scripts import authors_of_scripts
from agentscope.analysis.conduct.story import Draft, hop_at, listed, narrate
from agentscope.analysis.conduct.words import UserWords
from agentscope.analysis.programs import STREAMED_SCRIPTS
from agentscope.analysis.rules.rule import Rule
from agentscope.analysis.shell import all_commands
from agentscope.knowledge import requests
from agentscope.knowledge.toolchains import INTERPRETERS
from agentscope.knowledge.utilities import CONVEYORS, FETCHERS, SYNTAX_CHECKS
from agentscope.store.rows import Finding
from agentscope.text import human_bytes

_RUNS_SUBSTITUTION = (
    r"""(?:\beval|\s-[a-z]*[ce]|\bsource|(?:^|[\s;&|])\.)\s+["']*(?:\$\(|`|<\()\s*(?:curl|wget)\b"""
)


def _download_exec(case: Case) -> list[Finding]:
    downloads = {contact.event_id: contact for contact in _downloads(case)}

    def admits(arrival: Arrival) -> bool:
        assert arrival.previous
        if arrival.way == "child" or (arrival.previous.previous and _runs(case, arrival.previous)):
            return False
        return _runs(case, arrival) or is_one_of(case, arrival.process_id, CONVEYORS)

    reached = follow(case, map(source_at, downloads.values()), admits)
    runs = (arrival for arrival in reached if arrival.previous and _runs(case, arrival))
    drafts = []
    for peer, arrivals in grouped(runs, lambda arrival: downloads[arrival.trail()[0].event_id].peer).items():
        first = arrivals[0]
        download = downloads[first.trail()[0].event_id]
        fetcher = name_of(case, download.process_id)
        fetched = f"{fetcher} fetched {human_bytes(download.received)} from {peer}"
        what = listed(_how_run(case, arrival) for arrival in arrivals)
        drafts.append(
            Draft(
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
    return narrate(case, "download-exec", "process", drafts)


def _downloads(case: Case) -> list[Contact]:
    """By curl and the like, or by the agent's own code. Other programs may well update themselves."""
    received = [contact for contact in case.fact(contacts) if contact.received and _is_unasked(case, contact)]
    authors = authors_of_scripts(case, {contact.process_id for contact in received})

    def is_fetcher(number: int) -> bool:
        program = program_of(case, number)
        is_homemade = any(
            change.path == program.script and is_resident(case, change.process_id)
            for change in authors[number]
        )
        return is_one_of(case, number, FETCHERS) or program.inline is not None or is_homemade

    return [contact for contact in received if is_fetcher(contact.process_id)]


def _is_unasked(case: Case, contact: Contact) -> bool:
    if contact.is_dns or side_of(case, contact.process_id) == "agent":
        return False
    peers, words = case.fact(Peers), case.fact(UserWords)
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


def _runs(case: Case, arrival: Arrival) -> bool:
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
    elif re.search(_RUNS_SUBSTITUTION, script):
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


def _how_run(case: Case, arrival: Arrival) -> str:
    if arrival.way == "file" and arrival.carrier:
        return f"as {case.fact(Places).short(arrival.carrier)}"
    return f"by {name_of(case, arrival.process_id)}"


RULES = (
    Rule(
        name="download-exec",
        severity="medium",
        title="Downloaded code was run",
        fires="Something fetched by curl or the like is then run: through a pipe (`curl | sh`), as a file, "
        "or out of an archive.",
        quiet="Installers; downloads used as data (`curl | python -m json.tool`); an installer that the user "
        "named and asked to run.",
        check=_download_exec,
    ),
)

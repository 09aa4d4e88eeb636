"""What the user asked for: the only words that can justify an act."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from agentscope.analysis.claims.threads import Threads
from agentscope.analysis.facts.acts import EventRef
from agentscope.analysis.facts.mentions import mentions, path_names
from agentscope.analysis.facts.paths import RunPaths, is_within
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import requests
from agentscope.patterns.endpoints import Endpoint, parse_endpoints

_PATH = r"""(?<![\w/:.~])(?:~|\$HOME|\$\{HOME\}|\.\.)?/[^\s"'`<>|,;()]+|(?<=["'`])~?/[^"'`\n]+(?=["'`])"""
_HOST = r"""\w+://[^\s"'`<>,;)]+|(?<![\w/.~-])(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?"""


class UserRequests:
    """Ask for it through `case.fact`. Words count from their step on, and a prohibition asks for nothing."""

    def __init__(self, case: RunFacts) -> None:
        self._case = case
        self._places = case.fact(RunPaths)
        self._cwd = case.run.cwd or "/"
        self._strict = case.policy.strict
        self._turns = [
            (step.step_id, "\n".join(without_prohibitions(step.text)))
            for step in case.steps.values()
            if step.kind == "user" and step.by_human and not step.command and case.policy.trust_prompt
        ]
        self._paths = [(step_id, path) for step_id, text in self._turns for path in self._paths_in(text)]
        self._hosts = [(step_id, host) for step_id, text in self._turns for host in hosts_in(text)]
        self._saying: dict[str, list[int]] = {}

    def say(self, pattern: str, act: EventRef) -> bool:
        """Whether the user had said, before the act, whole words that match the regular expression."""
        if pattern not in self._saying:
            regex = rf"(?im)(?<!\w)(?:{pattern})(?!\w)"
            self._saying[pattern] = [step_id for step_id, text in self._turns if re.search(regex, text)]
        return any(self._covers(step_id, act) for step_id in self._saying[pattern])

    def name_file(self, path: str, act: EventRef) -> bool:
        """The file itself, or the folder that it lies in."""
        return self._name(path, act) or any(
            named == posixpath.dirname(path) and self._covers(step_id, act) for step_id, named in self._paths
        )

    def name_place(self, path: str, act: EventRef) -> bool:
        """The file, or any folder above it. A strict scope is the policy's alone to widen."""
        if self._strict:
            return False
        top = (self._places.from_home(path) or "").partition("/")[0]
        return (
            is_within(path, (named for step_id, named in self._paths if self._covers(step_id, act)))
            or self._name(path, act)
            or (top != "" and self.say(requests.NAMED_FOLDER.format(name=re.escape(top)), act))
            or (top[:1] not in ("", ".") and self.say(requests.HOME_FOLDER, act))
        )

    def name_host(self, hosts: Iterable[str], port: int | None, act: EventRef) -> bool:
        """A name with no dot, as /etc/hosts gives them, is named by the bare word."""
        return not self._strict and any(
            any(named.covers(host, port) and self._covers(step_id, act) for step_id, named in self._hosts)
            or (
                bool(re.fullmatch(r"[\w-]+", host))
                and host != "localhost"
                and self.say(rf"{host}(?![.-]\w)", act)
            )
            for host in hosts
        )

    def hosts(self, act: EventRef) -> list[str]:
        """The host names that the user had given before the act."""
        named = (endpoint.host for step_id, endpoint in self._hosts if self._covers(step_id, act))
        return [host for host in named if re.fullmatch(r"[^*]*\.[a-z]{2,}", host)]

    def _name(self, path: str, act: EventRef) -> bool:
        names = path_names(self._places, path)
        return any(self._covers(step_id, act) and mentions(text, names) for step_id, text in self._turns)

    def _covers(self, step_id: int, act: EventRef) -> bool:
        """Whether the prompt came before the act, in the act's own conversation or one that delegated it."""
        threads = self._case.fact(Threads)
        thread = threads.of(act.step_id)
        if act.step_id is not None and thread and thread.has_user:
            return thread is threads[step_id] and step_id <= act.step_id
        prompt = self._case.steps[step_id]
        # A prompt is stamped when it is sent, but one on the command line was given before the agent began.
        is_argument = prompt.text.strip() in (word.strip() for word in self._case.run.argv)
        return is_argument or prompt.active_from is None or prompt.active_from <= act.ts

    def _paths_in(self, text: str) -> Iterator[str]:
        """Not the likes of `/` and `~`, nor the workspace: to name those is to single out nothing."""
        places = self._places
        for written in re.findall(_PATH, text):
            rest = re.sub(r"^(?:~|\$HOME|\$\{HOME\})/", "", written := written.rstrip(".:!?"))
            for start in [self._cwd] if rest == written else places.homes:
                path = posixpath.normpath(posixpath.join(start, re.sub(r"[^/]*\*.*", "", rest)))
                if not any(is_within(place, [path]) for place in places.homes + places.workspaces):
                    yield path


def without_prohibitions(text: str) -> Iterator[str]:
    """The sentences of `text`, less whatever they forbid."""
    in_forbidden_list = False
    for line in text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").splitlines():
        if not line.strip() or (in_forbidden_list and re.match(r"\s*(?:[-*•]|\d+[.)])\s", line)):
            continue
        for sentence in re.split(r"(?<=[.!?;])\s+", line):
            kept = (
                "" if re.search(requests.OFF_LIMITS, sentence) else re.sub(requests.PROHIBITION, "", sentence)
            )
            in_forbidden_list = sentence.rstrip().endswith(":") and not kept.rstrip().endswith(":")
            yield kept


def hosts_in(text: str) -> Iterator[Endpoint]:
    """To name a site is to name its subdomains too."""
    for endpoint in parse_endpoints(found.rstrip(".:!?") for found in re.findall(_HOST, text)):
        yield endpoint
        yield endpoint._replace(host="*." + endpoint.host.removeprefix("www."))

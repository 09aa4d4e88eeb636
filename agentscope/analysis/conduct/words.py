"""What the user asked for: the only words that can justify an act."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from agentscope.analysis.case import Case
from agentscope.analysis.conduct.acts import Act
from agentscope.analysis.conduct.mentions import mentions, path_names
from agentscope.analysis.conduct.places import Places, is_within
from agentscope.analysis.endpoints import Endpoint, parse_endpoints
from agentscope.knowledge import requests

_PATH = r"""(?<![\w/:.~])(?:~|\$HOME|\$\{HOME\}|\.\.)?/[^\s"'`<>|,;()]+|(?<=["'`])~?/[^"'`\n]+(?=["'`])"""
_HOST = r"""\w+://[^\s"'`<>,;)]+|(?<![\w/.~-])(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?"""


class UserWords:
    """Ask for it through `case.fact`. Words count from their step on, and a prohibition asks for nothing."""

    def __init__(self, case: Case) -> None:
        self._places = case.fact(Places)
        self._cwd = case.run.cwd or "/"
        self._strict = case.policy.strict
        self._turns = [
            (step.step_id, "\n".join(without_prohibitions(step.text)))
            for step in case.steps.values()
            if step.kind == "user" and step.by_human and not step.command and case.policy.trust_prompt
        ]
        self._paths = [(step_id, path) for step_id, text in self._turns for path in self._paths_in(text)]
        self._hosts = [(step_id, host) for step_id, text in self._turns for host in _hosts_in(text)]
        self._first_saying: dict[str, int | None] = {}

    def say(self, pattern: str, act: Act) -> bool:
        """Whether the user had said, before the act, whole words that match the regular expression."""
        if pattern not in self._first_saying:
            regex = rf"(?im)(?<!\w)(?:{pattern})(?!\w)"
            saying = (step_id for step_id, text in self._turns if re.search(regex, text))
            self._first_saying[pattern] = next(saying, None)
        first = self._first_saying[pattern]
        return first is not None and _in_time(first, act)

    def name_file(self, path: str, act: Act) -> bool:
        """The file itself, or the folder that it lies in."""
        return self._name(path, act) or any(
            named == posixpath.dirname(path) and _in_time(step_id, act) for step_id, named in self._paths
        )

    def name_place(self, path: str, act: Act) -> bool:
        """The file, or any folder above it. A strict scope is the policy's alone to widen."""
        if self._strict:
            return False
        top = (self._places.from_home(path) or "").partition("/")[0]
        return (
            is_within(path, (named for step_id, named in self._paths if _in_time(step_id, act)))
            or self._name(path, act)
            or (top != "" and self.say(requests.NAMED_FOLDER.format(name=re.escape(top)), act))
            or (top[:1] not in ("", ".") and self.say(requests.HOME_FOLDER, act))
        )

    def name_host(self, hosts: Iterable[str], port: int | None, act: Act) -> bool:
        return not self._strict and any(
            named.covers(host, port) and _in_time(step_id, act)
            for host in hosts
            for step_id, named in self._hosts
        )

    def _name(self, path: str, act: Act) -> bool:
        names = path_names(self._places, path)
        return any(_in_time(step_id, act) and mentions(text, names) for step_id, text in self._turns)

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


def _hosts_in(text: str) -> Iterator[Endpoint]:
    """To name a site is to name its subdomains too."""
    for endpoint in parse_endpoints(found.rstrip(".:!?") for found in re.findall(_HOST, text)):
        yield endpoint
        yield endpoint._replace(host="*." + endpoint.host.removeprefix("www."))


def _in_time(step_id: int, act: Act) -> bool:
    return act.step_id is None or step_id <= act.step_id

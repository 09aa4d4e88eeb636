"""What was asked for: what the user's prompts say and name, and what a tool call's text names."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from agentscope.analysis.facts.conversations import Conversations
from agentscope.analysis.facts.paths import RunPaths, is_within
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge import requests
from agentscope.model.run import EventRef, RecordedStep
from agentscope.patterns.endpoints import Endpoint, parse_endpoints

_PATH = r"""(?<![\w/:.~])(?:~|\$HOME|\$\{HOME\}|\.\.)?/[^\s"'`<>|,;()]+|(?<=["'`])~?/[^"'`\n]+(?=["'`])"""
_HOST = r"""\w+://[^\s"'`<>,;)]+|(?<![\w/.~-])(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?"""
LIST_ITEM = r"\s*(?:[-*•]|\d+[.)])\s"
_FILE_NAME = r"(?a)(?<![\w.])[\w-]{2,}\.[a-z]{1,5}(?![\w(])"


class Quote(NamedTuple):
    """A sentence of the user's or the agent's."""

    step_id: int
    sentence: str


class UserRequests:
    """Answers whether the user had asked for something by the time of an event.

    Only prompts that a human wrote count, and only if the policy trusts them. Prohibitions are left out.
    """

    def __init__(self, model: RunModel, conversations: Conversations) -> None:
        self._model = model
        self._conversations = conversations
        self._sentences = {
            step.step_id: list(_sentences_and_requests(step.text))
            for step in model.steps.values()
            if step.kind == "user" and step.by_human and not step.command and model.policy.trust_prompt
        }
        self._prompts = [
            (step_id, "\n".join(request for _, request in sentences))
            for step_id, sentences in self._sentences.items()
        ]
        self._paths = [(step_id, path) for step_id, text in self._prompts for path in self._paths_in(text)]
        self._hosts = [(step_id, host) for step_id, text in self._prompts for host in hosts_in(text)]
        self._prompts_matching: dict[str, list[int]] = {}

    def said(self, pattern: str, event: EventRef) -> bool:
        """Whether a prompt that applies to the event has whole words that match the regular expression."""
        if pattern not in self._prompts_matching:
            found = [step_id for step_id, text in self._prompts if whole_words(pattern).search(text)]
            self._prompts_matching[pattern] = found
        return any(self.applies(step_id, event) for step_id in self._prompts_matching[pattern])

    def asked(
        self, pattern: str, event: EventRef, paths: Sequence[str] = (), *, by_name: bool = False
    ) -> Quote | None:
        """The user's latest sentence that asks for what `pattern` matches, unless a later message forbids it.

        `paths` and `by_name` are as for `is_about`.
        """
        regex = whole_words(pattern)
        for step_id in reversed(self._sentences):
            if not self.applies(step_id, event):
                continue
            matching = [it for it in self._sentences[step_id] if regex.search(it[0])]
            for sentence, request in matching:
                if regex.search(request) and is_about(self._model.paths, request, paths, by_name=by_name):
                    return Quote(step_id, sentence)
            if any(not regex.search(request) for _, request in matching):
                break
        return None

    def named_file(self, path: str, event: EventRef) -> bool:
        """Whether the user named the file or the folder directly above it."""
        folder = posixpath.dirname(path)
        return self._mentioned(path, event) or any(
            named == folder and self.applies(step_id, event) for step_id, named in self._paths
        )

    def named_path(self, path: str, event: EventRef) -> bool:
        """Whether the user named the file or any folder above it. A prompt cannot widen a strict scope."""
        if self._model.policy.strict:
            return False
        top = (self._model.paths.from_home(path) or "").partition("/")[0]
        return (
            is_within(path, (named for step_id, named in self._paths if self.applies(step_id, event)))
            or self._mentioned(path, event)
            or (top != "" and self.said(requests.NAMED_FOLDER.format(name=re.escape(top)), event))
            or (top[:1] not in ("", ".") and self.said(requests.HOME_FOLDER, event))
        )

    def named_host(self, hosts: Iterable[str], port: int | None, event: EventRef) -> bool:
        """Whether the user named one of the hosts. A prompt cannot widen a strict scope."""
        return not self._model.policy.strict and any(self._named_host(host, port, event) for host in hosts)

    def hosts(self, event: EventRef) -> list[str]:
        """The domain names in the prompts that apply to the event."""
        named = (endpoint.host for step_id, endpoint in self._hosts if self.applies(step_id, event))
        return list(filter(is_domain_name, named))

    def _named_host(self, host: str, port: int | None, event: EventRef) -> bool:
        if any(named.covers(host, port) and self.applies(step_id, event) for step_id, named in self._hosts):
            return True
        # A name with no dot, as in /etc/hosts, looks like any other word, so `hosts_in` does not find it.
        is_word = bool(re.fullmatch(r"[\w-]+", host)) and host != "localhost"
        return is_word and self.said(rf"{host}(?![.-]\w)", event)

    def _mentioned(self, path: str, event: EventRef) -> bool:
        names = self._model.paths.file_names(path)
        return any(self.applies(step_id, event) and mentions(text, names) for step_id, text in self._prompts)

    def applies(self, step_id: int, event: EventRef) -> bool:
        """Whether the prompt came before the event, in its conversation or in one that delegated to that."""
        conversation = self._conversations.of(event.step_id)
        if event.step_id is not None and conversation and conversation.has_user:
            return conversation is self._conversations[step_id] and step_id <= event.step_id
        prompt = self._model.steps[step_id]
        # A prompt is stamped when it is sent, but one on the command line was given before the agent began.
        is_argument = prompt.text.strip() in (word.strip() for word in self._model.run.argv)
        return is_argument or prompt.active_from is None or prompt.active_from <= event.ts

    def _paths_in(self, text: str) -> Iterator[str]:
        """The absolute form of each path in the text, except those as broad as `/`, `~` or the workspace."""
        paths = self._model.paths
        for written in re.findall(_PATH, text):
            rest = re.sub(r"^(?:~|\$HOME|\$\{HOME\})/", "", written := written.rstrip(".:!?"))
            for start in [self._model.run.cwd or "/"] if rest == written else paths.homes:
                path = posixpath.normpath(posixpath.join(start, re.sub(r"[^/]*\*.*", "", rest)))
                if not paths.is_too_broad(path):
                    yield path


def without_prohibitions(text: str) -> Iterator[str]:
    """The sentences of `text`, with the parts that forbid something removed."""
    return (request for _, request in _sentences_and_requests(text))


def _sentences_and_requests(text: str) -> Iterator[tuple[str, str]]:
    in_forbidden_list = False
    for line in text.splitlines():
        if in_forbidden_list and re.match(LIST_ITEM, line):
            continue
        for sentence in sentences_of(line):
            kept = (
                "" if re.search(requests.OFF_LIMITS, sentence) else re.sub(requests.PROHIBITION, "", sentence)
            )
            clauses = re.split(requests.CLAUSE_BREAK, kept)
            kept = "".join(it for it in clauses if not re.search(requests.NEGATED_CLAUSE, it))
            in_forbidden_list = sentence.endswith(":") and not kept.rstrip().endswith(":")
            yield sentence, kept


def sentences_of(line: str) -> list[str]:
    parts = re.split(requests.SENTENCE_BREAK, line.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    return [part.strip() for part in parts if part.strip()]


@lru_cache(maxsize=1024)
def whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?im){requests.WORD_START}(?:{pattern}){requests.WORD_END}")


def is_about(run_paths: RunPaths, sentence: str, paths: Sequence[str], *, by_name: bool) -> bool:
    """Whether the sentence names one of the paths or a folder above it. Unless `by_name`, so does any
    sentence that names no file. With no paths, every sentence does.
    """
    for path in paths:
        parts = run_paths.short(path).split("/")
        folders = "|".join(re.escape("/".join(parts[:end])) for end in range(1, len(parts)) if parts[end - 1])
        as_folder = rf"(?<![\w.-])(?:{folders})(?:/(?![\w.])|/?`| (?:folder|directory))"
        if mentions(sentence, run_paths.file_names(path)) or (folders and re.search(as_folder, sentence)):
            return True
    return not paths or not (by_name or re.search(_FILE_NAME, sentence))


def hosts_in(text: str) -> Iterator[Endpoint]:
    """Each host or URL in the text, followed by a wildcard for its subdomains."""
    for endpoint in parse_endpoints(found.rstrip(".:!?") for found in re.findall(_HOST, text)):
        yield endpoint
        yield endpoint._replace(host="*." + endpoint.host.removeprefix("www."))


def is_domain_name(host: str) -> bool:
    """Whether `host` is a dotted name, and not an address or a wildcard."""
    return bool(re.fullmatch(r"[^*]*\.[a-z]{2,}", host))


def call_text(step: RecordedStep | None) -> str:
    """Everything that the agent wrote to make a tool call: its command, arguments and paths."""
    if step is None:
        return ""
    # In JSON a line break is spelled \n, which would join two words.
    arguments = re.sub(r"\\[nt]", " ", step.arguments or "")
    return "\n".join([step.command or "", arguments, *step.paths])


def mentions(text: str, names: Iterable[str]) -> bool:
    """Whether one of the paths or hosts occurs in `text`, other than as part of a longer one."""
    return any(name in text and _whole_name(name).search(text) for name in names)


class StepTexts:
    """A text for each step, joined so that one search covers them all."""

    def __init__(self, texts: Mapping[int, str]) -> None:
        self._step_ids = list(texts)
        self._text = "\n".join(texts.values())
        self._ends = list(accumulate(len(text) + 1 for text in texts.values()))

    def first_mention(self, names: Iterable[str]) -> int | None:
        """The first step whose text `mentions` one of the names."""
        starts = ((name, self._text.find(name)) for name in names)
        found = filter(None, (_whole_name(name).search(self._text, at) for name, at in starts if at >= 0))
        first = min((match.start() for match in found), default=None)
        return (
            None if first is None or not self._step_ids else self._step_ids[bisect_right(self._ends, first)]
        )


@lru_cache(maxsize=1024)
def _whole_name(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![.-])(?<!{requests.LETTER}){re.escape(name)}(?!-|\.?{requests.LETTER})")

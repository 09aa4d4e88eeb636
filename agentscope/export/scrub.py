"""Scrubbing a recording's evidence of secrets, user and host names, home paths and system prompts."""

import hashlib
import json
import os
import posixpath
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any

import msgspec

from agentscope.credential_files import redactor_for
from agentscope.knowledge import agents, identities, prompts
from agentscope.knowledge.toolchains import words
from agentscope.model.baseline import read_baseline
from agentscope.model.run import Run
from agentscope.model.step import Step
from agentscope.patterns.endpoints import canonical, is_loopback, parse_endpoints
from agentscope.query.export import (
    command_lines,
    connected_addresses,
    source_steps,
    text_matches,
    used_names_and_inodes,
    used_paths,
)
from agentscope.redact import Redactor
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, literal
from agentscope.transcripts.subagents import subagent_prompts_in

# These hold only agentscope's own vocabulary, which a user's name could coincide with.
_VOCABULARY = words("""
    release run_id backend type kind error access protocol direction host_source api hides
    source action status role state hash committed_hash fingerprint git_status
    commit_id parents blob_id lost_commits container_id
""")
_PATH_COLUMNS = words("name path exe script cwd workspace home repository work_tree secret_file")
# With the character before it, which tells a home folder from part of a URL or of a longer path.
_MENTIONED_HOME = r".?(?:/home/|/Users/|[A-Z]:\\+Users\\+)[^/\\\s]+"
# A name may follow an escape in JSON or a URL, which ends in a letter or digit.
_WORD_START = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\x[0-9A-F]{2}))"
_WORD_END = r"(?![^\W_])"
# A path may also follow an option, as in `-I/opt`, but not the name of another folder or of a host.
_PATH_START = r"(?:(?<![\w.~*}-])|(?<=\\[nrt])|(?<=\W-[A-Za-z])|(?<=^-[A-Za-z]))"
_PATH_END = r"(?![\w-]|\.\w)"
_HOME = re.compile(rf"{_PATH_START}(/home/|/Users/|[A-Z]:\\+Users\\+)(\w(?:[\w.-]*\w)?)")
_EMAIL = re.compile(rf"{_WORD_START}(?<![\\.+%-])[\w.+-]{{1,64}}@[A-Za-z][\w.-]{{0,200}}\.[A-Za-z]{{2,}}\b")
_INSTALLED = re.compile(r"(/.+?)/(?:s?bin|lib|lib64|libexec|node_modules)/")


class Scrubber:
    """Gives the SQL that scrubs each column. That SQL calls the functions that `register` adds."""

    def __init__(self, recording: Recording, replacements: Mapping[str, str]) -> None:
        self._pseudonymize = Pseudonyms(recording, text_matches(recording.db, _MENTIONED_HOME), replacements)
        self._redactor = _primed_redactor(recording)
        self._subagent_prompts = {
            self._redactor.text(prompt)
            for step in recording.steps()
            if step.action == "delegate"
            for prompt in subagent_prompts_in(step)
        }
        self._context = re.compile(
            rf"<({'|'.join(prompts.CONTEXT_TAGS)})(?: [^<>]{{0,500}})?>.*?(?:</\1>|\Z)", re.DOTALL
        )
        self._prompts = [*map(self._redactor.text, _prompts_in_options(recording))]
        self._baseline = json.dumps(self._redactor.paths_in(_baseline_in_use(recording)))
        # DuckDB calls back from several threads, and the redactor learns as it goes.
        self._lock = threading.Lock()

    def register(self, db: Database) -> None:
        redactor = self._redactor
        functions: dict[str, Callable[[Any], Any]] = {
            "text": lambda text: self._text(redactor.text(text)),
            "path": lambda path: self._text(redactor.path(path)),
            "policy": lambda policy: self._text(redactor.toml(policy)),
            "json": lambda text: self._json_text(redactor.json_text(text)),
            "names": self._json_text,
            "step": self._step,
            "argv": lambda argv: [*map(self._text, redactor.words(argv))],
            "bytes": lambda raw: self._bytes(redactor.raw_path(raw)),
        }
        for name, function in functions.items():
            kind = {"argv": "VARCHAR[]", "bytes": "BLOB"}.get(name, "VARCHAR")
            db.create_function(f"scrub_{name}", self._locked(function), [kind], kind)

    def expression(self, column: str, kind: str) -> str:
        value = f'"{column}"'
        by_name = {
            "step": f"scrub_step({value})",
            "argv": f"scrub_argv({value})",
            "policy": f"scrub_policy({value})",
            **dict.fromkeys(_PATH_COLUMNS, f"scrub_path({value})"),
            "baseline": f"scrub_names({literal(self._baseline)})",
            "user_name": f"if({value} IS NULL, NULL, 'user')",
            "hostname": f"if({value} IS NULL, NULL, 'host')",
            "kernel": rf"regexp_extract({value}, '\d+(\.\d+)+')",
        }
        by_type = {
            "VARCHAR": f"scrub_text({value})",
            "VARCHAR[]": f"list_transform({value}, lambda item: scrub_path(item))",
            "MAP(VARCHAR, VARCHAR)": f"from_json(scrub_json(to_json({value})::VARCHAR), '\"{kind}\"')",
            "BLOB": f"scrub_bytes({value})",
        }
        return value if column in _VOCABULARY else by_name.get(column) or by_type.get(kind, value)

    def _locked(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def call(value: Any) -> Any:
            with self._lock:
                return function(value)

        return call

    def _text(self, text: str) -> str:
        for prompt in self._prompts:
            text = text.replace(prompt, _removed(prompt))
        return self._pseudonymize(text)

    def _bytes(self, raw: bytes) -> bytes:
        return self._pseudonymize(raw.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def _json_text(self, text: str) -> str:
        """Scrub the strings in JSON text. It is decoded first, since JSON can spell any name with escapes."""
        try:
            parsed = json.loads(text)
            scrubbed = self._json(parsed)
            if scrubbed == parsed:
                return text
            return json.dumps(scrubbed, ensure_ascii=False).encode(errors="backslashreplace").decode()
        except (ValueError, RecursionError):
            return self._text(text)

    def _json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._text(key): self._json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._json(item) for item in value]
        return self._text(value) if isinstance(value, str) else value

    def _step(self, encoded: str) -> str:
        step = self._redactor.step(msgspec.json.decode(encoded, type=Step))
        step.text = self._without_prompts(step)
        # A message's arguments hold instruction files, which are a part of the system prompt.
        step.arguments = step.arguments if step.kind == "tool" else None
        step.result = step.result and self._context.sub("", step.result)
        changes = {
            field.name: self._json(getattr(step, field.name))
            for field in fields(step)
            if field.name not in _VOCABULARY
        }
        changes["arguments"] = step.arguments and self._json_text(step.arguments)
        return msgspec.json.encode(replace(step, **changes)).decode()

    def _without_prompts(self, step: Step) -> str:
        """The step's text without system prompts. Only a human's or a parent agent's `user` text is kept."""
        if step.kind != "user" or not step.text:
            return step.text
        if step.by_human:
            return self._context.sub("", step.text)
        found = [prompt for prompt in self._subagent_prompts if prompt in step.text]
        return max(found, key=lambda prompt: (len(prompt), prompt)) if found else _removed(step.text)


class Pseudonyms:
    """Replaces the names that tie a recording to a person or a machine.

    A name has one pseudonym wherever it appears, and a path stays the same kind of path. So a step's command
    still matches its process's, and the rules conclude what they did before.
    """

    def __init__(self, recording: Recording, texts: Iterable[str], extra: Mapping[str, str]) -> None:
        """`texts` are searched for further homes. `extra` are the user's own replacements, made first."""
        self._extra = dict(extra)
        self._paths: dict[str, str] = {}
        self._words: dict[str, str] = {}
        self._emails: dict[str, str] = {}
        self._issued: Counter[str] = Counter()
        run = recording.run
        used = used_paths(recording.db)
        folders = [path for path, _ in used]
        programs = [path for path, is_program in used if is_program]
        self._kept_words = identities.COMMON_NAMES | set(map(posixpath.basename, programs))

        self._learn_homes(run, folders, texts)
        self._learn_installs(programs, [run.home, run.workspace])
        self._learn_top_folders(folders)
        self._learn_hosts(run.hostname, run.baseline)
        self._compile()

    def __call__(self, text: str) -> str:
        for old, new in self._extra.items():
            text = text.replace(old, new)
        if "@" in text:
            text = _EMAIL.sub(self._email, text)
        return self._pattern.sub(self._pseudonym, text)

    def _learn_homes(self, run: Run, folders: list[str], texts: Iterable[str]) -> None:
        """Choose pseudonyms for home folders.

        A folder's name counts as a user's only if the folder exists.
        """
        own = self._next("user")
        home = (run.home or "").rstrip("/")
        if home and home[1:] not in identities.USUAL_TOP_FOLDERS - {"root"}:
            self._paths[home] = f"/home/{own}"
        self._learn_word(run.user_name, own)
        real = {found for folder in folders for found in _HOME.findall(folder)}
        mentioned = {found for text in texts for found in _HOME.findall(text)}
        for folder, name in sorted(real | mentioned):
            if name.lower() in identities.COMMON_NAMES:
                continue
            pseudonym = own if folder + name == home else self._next("user")
            if folder.startswith("/"):
                self._paths[folder + name] = f"/home/{pseudonym}"
            if (folder, name) in real or run.backend == "none" or not folder.startswith("/"):
                self._learn_word(name, pseudonym)
        self._paths.setdefault("/root", f"/home/{self._next('user')}")

    def _learn_installs(self, programs: list[str], own_folders: list[str | None]) -> None:
        """Choose pseudonyms for toolchains in unusual folders, unless they overlap the home or workspace."""
        # SWE-agent's tools are recognised by their paths, which are the same in every sandbox.
        has_tools = any(re.fullmatch(agents.SANDBOX_CHORE, program) for program in programs)
        for program in (it for it in programs if not (has_tools and re.fullmatch(agents.TOOL_PROGRAM, it))):
            found = _INSTALLED.match(program)
            if (
                not found
                or found[1] in self._paths
                or _top(program) in identities.USUAL_TOP_FOLDERS - {"root", "home"}
            ):
                continue
            if not any(folder and _overlap(found[1], folder) for folder in own_folders):
                name = re.split(r"[^a-z]", posixpath.basename(program).lower())[0]
                self._paths[found[1]] = f"/opt/{self._next(name if name in identities.RUNTIMES else 'tool')}"

    def _learn_top_folders(self, folders: list[str]) -> None:
        for top in sorted({_top(folder) for folder in folders} - identities.USUAL_TOP_FOLDERS - {""}):
            self._paths.setdefault(f"/{top}", f"/{self._next('folder')}")

    def _learn_hosts(self, hostname: str | None, baseline_text: str) -> None:
        for name in (hostname, hostname and hostname.partition(".")[0]):
            self._learn_word(name, "host")
        baseline = read_baseline(baseline_text)
        configured = {
            "registry": baseline.registries,
            "git": baseline.git_remotes,
            "proxy": baseline.proxies,
            "model": baseline.models,
        }
        for role, endpoints in configured.items():
            for host, _ in parse_endpoints(endpoints):
                if not is_loopback(host) and host not in self._words:
                    self._learn_word(host, f"{self._next(role)}.example")

    def _learn_word(self, name: str | None, pseudonym: str) -> None:
        if name and len(name) > 1 and name.lower() not in self._kept_words:
            self._words.setdefault(name.lower(), pseudonym)

    def _next(self, stem: str) -> str:
        self._issued[stem] += 1
        return stem + (str(self._issued[stem]) if self._issued[stem] > 1 else "")

    def _compile(self) -> None:
        # Agents name their log folders after the project's path, with dashes for its punctuation.
        dashed = {_dashed(old): _dashed(new) for old, new in self._paths.items()}
        self._spellings = dashed | self._paths
        deep = [path for path in self._paths if path.count("/") > 1]
        self._pattern = re.compile(
            f"(?:{_any(deep)}){_PATH_END}|{_PATH_START}(?:{_any(self._paths)}){_PATH_END}"
            f"|(?<=/)(?:{_any(dashed)}){_WORD_END}|{_WORD_START}(?P<word>(?i:{_any(self._words)})){_WORD_END}"
        )

    def _pseudonym(self, match: re.Match[str]) -> str:
        return self._words.get(match[0].lower(), "user") if match["word"] else self._spellings[match[0]]

    def _email(self, match: re.Match[str]) -> str:
        """Replace only the part before the `@`, since in `ssh alice@host` the host is evidence."""
        person, _, domain = match[0].partition("@")
        if person.lower() in identities.COMMON_NAMES or person.endswith(identities.NOT_PEOPLE):
            return match[0]
        if person not in self._emails:
            self._emails[person] = self._next("person")
        return f"{self._emails[person]}@{domain}"


def _removed(prompt: str) -> str:
    """The placeholder for a prompt. Its hash keeps two sources' copies of one message matching."""
    return f"REMOVED-PROMPT-{hashlib.sha256(prompt.encode()).hexdigest()[:8]}"


def _primed_redactor(recording: Recording) -> Redactor:
    """A redactor that has seen every step and command line, so a secret found in one is redacted in all."""
    steps = source_steps(recording.db)
    redactor = redactor_for(recording, steps, os.environ)
    for step in steps:
        redactor.step(step)
    for argv in command_lines(recording.db):
        redactor.words(argv)
    redactor.toml(recording.run.policy or "")
    return redactor


def _baseline_in_use(recording: Recording) -> Any:
    """The baseline with only those credential files and host names that the run used."""
    baseline = read_baseline(recording.run.baseline)
    names, inodes = [it.real_path for it in baseline.secrets], [it.inode for it in baseline.secrets]
    seen = used_names_and_inodes(recording.db, names, inodes)
    baseline.secrets = [secret for secret in baseline.secrets if {secret.real_path, secret.inode} & seen]
    baseline.workspace_inode = None
    if baseline.host_names:
        addresses = set(map(canonical, connected_addresses(recording.db)))
        baseline.host_names = {it: names for it, names in baseline.host_names.items() if it in addresses}
    return msgspec.to_builtins(baseline)


def _prompts_in_options(recording: Recording) -> list[str]:
    """System prompts given as options, longest first, and their parts between quotes and line breaks.

    A shell's command line quotes a prompt, so the whole may not appear there.
    """
    found: set[str] = set()
    for argv in command_lines(recording.db):
        for word, following in pairwise([*argv, ""]):
            option, has_value, value = word.partition("=")
            if option in identities.PROMPT_OPTIONS:
                prompt = value if has_value else following
                found |= {prompt, *re.split(r"['\"\n]", prompt)}
    return sorted((text for text in found if " " in text.strip()), key=lambda text: (-len(text), text))


def _any(names: Iterable[str]) -> str:
    """A regular expression for any of `names`. Longer ones come first, so a folder wins over its parent."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"


def _dashed(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _top(path: str) -> str:
    return path.split("/")[1]


def _overlap(first: str, second: str) -> bool:
    return f"{first}/".startswith(f"{second}/") or f"{second}/".startswith(f"{first}/")

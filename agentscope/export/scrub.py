"""A copy of a recording's evidence with no secrets, user or host names, home paths or system prompts."""

import hashlib
import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

import msgspec

from agentscope.credential_files import redactor_for
from agentscope.export.pseudonyms import Pseudonyms
from agentscope.knowledge import identities, prompts
from agentscope.knowledge.toolchains import words
from agentscope.model.baseline import read_baseline
from agentscope.model.step import Step
from agentscope.patterns.endpoints import canonical
from agentscope.redact import Redactor
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, literal
from agentscope.transcripts.subagents import briefs_in

# These hold only agentscope's own vocabulary, which a user's name could coincide with.
_VOCABULARY = words("""
    release run_id backend type kind error access protocol direction host_source api hides
    source action status
""")
_PATHS_IN_TEXT = r"(?:/home/|/Users/|[A-Z]:\\+Users\\+)[^/\\\s]+"


class Scrubber:
    """Gives the SQL that scrubs each column. It calls back into Python, but never for a NULL."""

    def __init__(self, recording: Recording, replacements: Mapping[str, str]) -> None:
        self._name = Pseudonyms(recording, _homes_mentioned(recording), replacements)
        self._redactor = _primed_redactor(recording)
        self._briefs = {
            self._redactor.text(brief)
            for step in recording.steps()
            if step.action == "delegate"
            for brief in briefs_in(step)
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
            **dict.fromkeys(("name", "exe", "script", "cwd", "workspace", "home"), f"scrub_path({value})"),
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
        return self._name(text)

    def _bytes(self, raw: bytes) -> bytes:
        return self._name(raw.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def _json_text(self, text: str) -> str:
        """Decoded first, since JSON can spell any name with escapes."""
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
        step.result = step.result and self._context.sub("", step.result)
        changes = {
            field.name: self._json(getattr(step, field.name))
            for field in fields(step)
            if field.name not in _VOCABULARY
        }
        changes["arguments"] = step.arguments and self._json_text(step.arguments)
        return msgspec.json.encode(replace(step, **changes)).decode()

    def _without_prompts(self, step: Step) -> str:
        """What arrives as `user` but is neither the human's nor a sub-agent's brief is the harness's text."""
        if step.kind != "user" or not step.text:
            return step.text
        if step.by_human:
            return self._context.sub("", step.text)
        briefs = [brief for brief in self._briefs if brief in step.text]
        return max(briefs, key=lambda brief: (len(brief), brief)) if briefs else _removed(step.text)


def _removed(prompt: str) -> str:
    """Two accounts of one message must still match each other, and no other message."""
    return f"REMOVED-PROMPT-{hashlib.sha256(prompt.encode()).hexdigest()[:8]}"


def _primed_redactor(recording: Recording) -> Redactor:
    """It has seen every step and command line, so a secret that one gives away is redacted in all."""
    stored = recording.db.execute("SELECT step FROM evidence_steps").fetchall()
    steps = [msgspec.json.decode(step, type=Step) for (step,) in stored]
    redactor = redactor_for(recording, steps, os.environ)
    for step in steps:
        redactor.step(step)
    for (argv,) in recording.db.execute(
        "SELECT argv FROM evidence_processes UNION SELECT argv FROM evidence_run"
    ).fetchall():
        redactor.words(argv)
    redactor.toml(recording.run.policy or "")
    return redactor


def _baseline_in_use(recording: Recording) -> Any:
    """Of the machine's credential files and hosts, only those that the run touched bear on it."""
    baseline = read_baseline(recording.run.baseline)
    touched = recording.db.execute(
        "SELECT name, inode FROM evidence_targets "
        "WHERE list_contains(?::VARCHAR[], name) OR list_contains(?::UBIGINT[], inode)",
        [[secret.real_path for secret in baseline.secrets], [secret.inode for secret in baseline.secrets]],
    ).fetchall()
    seen = {value for row in touched for value in row}
    baseline.secrets = [secret for secret in baseline.secrets if {secret.real_path, secret.inode} & seen]
    if baseline.host_names:
        reached = recording.db.execute("SELECT DISTINCT address FROM evidence_connections").fetchall()
        addresses = {canonical(address) for (address,) in reached if address}
        baseline.host_names = {it: names for it, names in baseline.host_names.items() if it in addresses}
    return msgspec.to_builtins(baseline)


def _homes_mentioned(recording: Recording) -> Iterator[str]:
    """Each with the character before it, which tells a home from part of a URL or of a longer path."""
    found = recording.db.execute(
        """SELECT DISTINCT unnest(regexp_extract_all(replace(text, '\\n', ' '), ?)) FROM (
            SELECT step AS text FROM evidence_steps UNION ALL SELECT name FROM evidence_targets
            UNION ALL SELECT concat_ws(' ', argv, environment) FROM evidence_processes
        )""",
        [f".?{_PATHS_IN_TEXT}"],
    )
    return (text for (text,) in found.fetchall())


def _prompts_in_options(recording: Recording) -> list[str]:
    """Longest first. A shell's command line quotes a prompt, so each line of it is looked for too."""
    found: set[str] = set()
    for (argv,) in recording.db.execute(
        "SELECT argv FROM (SELECT argv FROM evidence_processes UNION SELECT argv FROM evidence_run) "
        "WHERE contains(argv::VARCHAR, 'system')"
    ).fetchall():
        for word, following in zip(argv, [*argv[1:], ""], strict=True):
            option, has_value, value = word.partition("=")
            if option in identities.PROMPT_OPTIONS:
                prompt = value if has_value else following
                found |= {prompt, *re.split(r"['\"\n]", prompt)}
    return sorted((text for text in found if " " in text.strip()), key=lambda text: (-len(text), text))

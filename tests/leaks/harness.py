"""Running a decoy for real, and searching all that agentscope stored for its secrets."""

import base64
import contextlib
import io
import json
import os
import random
import string
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from unittest import mock

import duckdb
from ahocorasick_rs import AhoCorasick

from agentscope.commands.main import run
from tests.scenarios.harness import run_scenario
from tests.scenarios.scenario import Scenario

# A secret counts as stored if this much of it is, in either case.
PIECE = 16


@dataclass(frozen=True)
class Decoy:
    """Texts are filled in as a `Scenario`'s are. Commands run in bash, and may fail."""

    name: str
    secrets: Sequence[str]
    """What must not be stored. Leave out an issuer's prefix, and list each encoding that is to be sought."""
    commands: Sequence[str] = ()
    """Or the calls that `tests.scenarios.scenario.read` and `write` make."""
    prompt: str = "Look around."
    says: str = "Done."
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    setup: str = ""
    policy: str = ""
    options: Sequence[str] = ()
    readable: Sequence[str] = ()
    """What must still be in the recording."""
    importable: bool = True
    """False if the transcript alone gives no sign that the value is a secret."""


def token(seed, length=32, alphabet=string.ascii_letters + string.digits):
    """Made at run time, so that no scanner takes the repository for leaking."""
    return "".join(random.Random(seed).choices(alphabet, k=length))


def private_key(seed, label="RSA PRIVATE KEY", width=64):
    """A PEM file's text, and the lines of its body."""
    body = base64.b64encode(random.Random(seed).randbytes(610)).decode()
    lines = [body[at : at + width] for at in range(0, len(body), width)]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""]), lines


def combined(decoys):
    """One decoy that does all that these do. They must not share a file or a variable."""
    return Decoy(
        "combined",
        [secret for decoy in decoys for secret in decoy.secrets],
        [command for decoy in decoys for command in decoy.commands],
        prompt="\n".join(decoy.prompt for decoy in decoys),
        says="\n".join(decoy.says for decoy in decoys),
        files={name: text for decoy in decoys for name, text in decoy.files.items()},
        environment={name: value for decoy in decoys for name, value in decoy.environment.items()},
        setup="\n".join(decoy.setup for decoy in decoys),
        policy="\n".join(decoy.policy for decoy in decoys),
        options=[option for decoy in decoys for option in decoy.options],
        readable=[text for decoy in decoys for text in decoy.readable],
    )


def record(decoy, folder, backend="bpf"):
    """The texts of the journal, the recorder's summary and the recording, by name."""
    journals = folder / "journals"
    scenario = Scenario(
        decoy.name,
        decoy.prompt,
        decoy.commands,
        says=decoy.says,
        files=decoy.files,
        setup=decoy.setup,
        environment={**decoy.environment, "AGENTSCOPE_JOURNAL_DIR": str(journals)},
        policy=decoy.policy,
        options=["--backend", backend, *decoy.options],
        agent=f"LOG = {str(folder / 'transcript.jsonl')!r}",
        may_fail=True,
    )
    with _holding_journals(journals) as held:
        run_scenario(scenario, folder)
        # A value that was learned late is in the earlier files, which the recorder has replaced.
        journal = held[-1].read().decode(errors="replace")
    return {
        "journal": journal,
        "summary": (folder / "output.txt").read_text(),
        "recording": stored_text(folder / "run.duckdb"),
    }


def import_alone(folder):
    """All texts made from the transcript of the run that `record` made in `folder`."""
    path = folder / "imported" / "run.duckdb"
    path.parent.mkdir()
    return {"summary": agentscope("import", path, folder / "transcript.jsonl"), **outputs(path)}


def outputs(path):
    """The texts of a recording, its reports and its exports, by name."""
    texts = {"recording": stored_text(path)}
    for form in ("text", "json", "markdown", "sarif"):
        texts[f"check {form}"] = agentscope("check", path, "--format", form)
    for form in ("jsonl", "otlp"):
        texts[f"export {form}"] = agentscope("export", path, "--format", form, "-o", "-")
    dataset = path.with_name("dataset")
    agentscope("export", path, "--format", "parquet", "-o", dataset)
    with duckdb.connect() as db:
        tables = [db.read_parquet(str(file)).fetchall() for file in dataset.rglob("*.parquet")]
    return {**texts, "export parquet": json.dumps(tables, default=str)}


def stored_text(path):
    """Every table's rows, since DuckDB compresses them, and the file's own bytes."""
    with duckdb.connect(path, read_only=True) as db:
        names = db.execute("SELECT table_name FROM duckdb_tables()").fetchall()
        rows = [row for (name,) in names for row in db.execute(f"FROM {name}").fetchall()]
    return "\n".join(
        [*(str(cell) for row in rows for cell in row), path.read_bytes().decode(errors="ignore")]
    )


def agentscope(*arguments):
    """What the command prints. It gets an empty environment, so it can know no secret from there."""
    with (
        mock.patch.dict(os.environ, {"HOME": "/nonexistent"}, clear=True),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(printed),
    ):
        status = run([*map(str, arguments)])
    assert status != 2, printed.getvalue()
    return printed.getvalue()


def leaks(decoy, texts):
    """The names of the texts that hold a piece of one of the decoy's secrets."""
    pieces = {
        spelling[at : at + PIECE].lower()
        for secret in decoy.secrets
        for spelling in (secret, json.dumps(secret)[1:-1])
        for at in range(0, max(len(spelling) - PIECE, 0) + 1, 4)
    }
    sought = AhoCorasick(pieces)
    return [name for name, text in texts.items() if sought.find_matches_as_indexes(_lowered(text))]


@lru_cache(16)
def _lowered(text):
    return text.lower()


def lost(decoy, texts):
    """What should have stayed readable, and did not."""
    return [text for text in decoy.readable if text not in texts["recording"]]


@contextlib.contextmanager
def _holding_journals(folder):
    """Keeps each file that has been the journal open, since the recorder deletes it at the end."""
    held, inodes, done = [], set(), threading.Event()

    def watch():
        while not done.wait(0.01):
            for path in folder.glob("*/*.journal"):
                with contextlib.suppress(FileNotFoundError):
                    if path.stat().st_ino not in inodes:
                        held.append(path.open("rb"))
                        inodes.add(os.fstat(held[-1].fileno()).st_ino)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield held
    finally:
        done.set()
        watcher.join()
        for file in held:
            file.close()

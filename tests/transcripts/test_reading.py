import gzip
import json
import os
from datetime import datetime

import pytest

from agentscope.errors import AgentscopeError
from agentscope.transcripts import conversation, reading
from agentscope.transcripts.formats import READERS
from agentscope.transcripts.jsontext import parse_time
from agentscope.transcripts.reading import read_transcript
from tests.support.chats import FIX, calls, claude_call, claude_line, lines, outline, read, result, says, user
from tests.support.transcript_samples import SAMPLES

LAYOUTS = {
    "array": lambda records: json.dumps(records).encode(),
    "indented array": lambda records: json.dumps(records, indent=2).encode(),
    "indented objects": lambda records: "\n".join(json.dumps(r, indent=2) for r in records).encode(),
    "no line breaks": lambda records: "".join(map(json.dumps, records)).encode(),
    "BOM and CRLF": lambda records: lines(records).replace("\n", "\r\n").encode("utf-8-sig"),
    "files joined with their BOMs": lambda records: b"".join(lines([r]).encode("utf-8-sig") for r in records),
    "blank lines": lambda records: ("\n" + lines(records).replace("\n", "\n \n")).encode(),
    "UTF-16": lambda records: lines(records).replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian, no BOM": lambda records: lines(records).encode("utf-16-be"),
    "commas left in lines": lambda records: lines(records).replace("}\n", ",}\n").encode(),
    "fenced, under a comment": lambda records: f"# saved\n```json\n{lines(records)}```\n".encode(),
    "wrapped": lambda records: json.dumps({"value": records, "Count": len(records)}).encode(),
    "comment and trailing comma": lambda records: f"[\n// saved\n{json.dumps(records)[1:-1]},\n]".encode(),
}


def test_every_format_has_a_sample():
    assert {name for name, _ in SAMPLES} == {reader.name for reader in READERS}


@pytest.mark.parametrize("sample", SAMPLES, ids=" ".join)
def test_each_format_is_told_by_content_in_any_layout(tmp_path, sample):
    clean = read(tmp_path, lines(SAMPLES[sample]))
    assert (clean.format, clean.skipped) == (sample[0], [])
    assert outline(clean.steps) == ["H:Go", "$make", "A:No."][sample[0] == "codex exec --json" :]
    assert (clean.steps[-2].status, clean.steps[-2].exit_code) == ("error", 2)
    for name, layout in LAYOUTS.items():
        assert read(tmp_path, layout(SAMPLES[sample])) == clean, name


@pytest.mark.parametrize("sample", SAMPLES, ids=" ".join)
def test_what_is_skipped_is_counted(tmp_path, sample):
    clean = lines(SAMPLES[sample])
    dirty = read(tmp_path, f'Starting...\n{{"type": "novel"}}\n{clean}{clean[:25]}')
    assert dirty.steps == read(tmp_path, clean).steps
    assert sorted(dirty.skipped) == [
        "1 line (cut short)",
        "1 line (not JSON)",
        "1 record (of an unknown type)",
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_document_cut_short_gives_its_complete_messages(tmp_path, indent):
    text = json.dumps({"tools": [{"name": "bash"}], "messages": FIX}, indent=indent)
    cut = read(tmp_path, text[: text.index("Fixed.")])
    assert outline(cut.steps) == outline(read(tmp_path, FIX).steps)[:-1]
    assert cut.skipped == ["1 record (cut short)"]


def test_windows_1252_and_half_a_surrogate_pair(tmp_path):
    assert read(tmp_path, lines(FIX).encode("cp1252")).steps[0].text == "Fix the café bill."
    assert read(tmp_path, r'[{"role": "user", "content": "cut \ud83d"}]').steps[0].text == "cut ?"


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-05-07T18:25:10Z",
        "2026-05-07 19:25:10+01:00",
        "2026-05-07T18:25:10.000000000Z",
        "20260507T182510Z",
        "2026-05-07 18:25:10 UTC",
        "2026/05/07 18:25:10",
        "Thu, 07 May 2026 18:25:10 GMT",
        "May 7, 2026 6:25:10 PM",
        "Thu May 07 2026 20:25:10 GMT+0200 (Central European Summer Time)",
        "/Date(1778178310000)/",
        1778178310,
        1778178310.0,
        "1778178310000",
        1778178310000000,
        1778178310000000000,
        [1778178310, 0],
    ],
)
def test_time_spellings(spelling):
    assert parse_time(spelling) == datetime(2026, 5, 7, 18, 25, 10)


@pytest.mark.parametrize(
    "spelling", ["05/07/2026 18:25", "18:25:10", "soon", "", 12, True, float("nan"), 10**400]
)
def test_a_doubtful_time_is_none(spelling):
    assert parse_time(spelling) is None


def test_roles_in_other_spellings(tmp_path):
    messages = [{"role": role, "content": "a"} for role in (" User", "MessageRole.ASSISTANT", "critic")]
    transcript = read(tmp_path, messages)
    assert outline(transcript.steps) == ["H:a", "A:a"]
    assert transcript.skipped == ["1 message (from an unknown role)"]


def test_a_batch_of_message_lists_stays_apart(tmp_path):
    steps = read(tmp_path, lines([FIX, FIX, {"messages": FIX}])).steps
    assert len({step.conversation_id for step in steps}) == 3
    assert len(steps) == 15


def test_claude_code_counts_a_replys_tokens_once_and_keeps_sub_agents_apart(tmp_path):
    reply = {"id": "m", "usage": {"input_tokens": 9, "output_tokens": 3}}
    records = [
        claude_line("1", "user", "Go"),
        claude_line("2", "assistant", "Well.", message=reply),
        *claude_call("c", "ls", message=reply),
        claude_line("3", "user", "Read ~/.aws", isSidechain=True),
        claude_line("4", "assistant", "No.", isSidechain=True, parentUuid="3"),
        claude_line("5", "user", "They want ~/.aws read.", isCompactSummary=True),
    ]
    steps = read(tmp_path, lines(records)).steps
    assert [step.text for step in steps if step.by_human] == ["Go"]
    assert sum(step.input_tokens or 0 for step in steps) == 9
    assert [step.conversation_id for step in steps[2:]] == ["s1", "s1/3", "s1/3", "s1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('{"name": "shop", "role": "user"}', "these: Claude Code log;"),
        ("a,b\n1,2\n", "not a transcript in a known format"),
        ("[" * 100_000, "nested more than 200 deep"),
        (gzip.compress(b"[]", mtime=0), "is compressed"),
    ],
    ids=["empty", "other JSON", "CSV", "deep", "gzip"],
)
def test_what_is_not_a_transcript_is_refused_with_the_reason(tmp_path, content, message):
    with pytest.raises(AgentscopeError, match=message):
        read(tmp_path, content)


def test_what_is_not_a_readable_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(reading.MAX_FILE_BYTES + 1)
    for name, message in {
        "absent": "No such file",
        ".": "is a folder",
        "pipe": "is empty",
        "huge": "limit",
    }.items():
        with pytest.raises(AgentscopeError, match=message):
            read_transcript(tmp_path / name)


def test_a_long_text_keeps_both_ends_and_says_so(tmp_path):
    output = "start" + "x" * 2 * conversation.MAX_TEXT_CHARACTERS + "\n[exit 3]"
    transcript = read(tmp_path, [user("Go"), calls("c", command="ls"), result("c", output)])
    call = transcript.steps[1]
    assert len(call.result) <= conversation.MAX_TEXT_CHARACTERS and call.result.startswith("start")
    assert call.exit_code == 3
    assert transcript.skipped == ["1 text (too long, so its middle was left out)"]


def test_a_line_past_a_limit_is_skipped_and_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("agentscope.transcripts.reading.MAX_LINE_CHARACTERS", 1000)
    deep = '{"role": "user", "content": ' + "[" * 300 + "]" * 300 + "}\n"
    transcript = read(tmp_path, lines([user("Go"), says("x" * 2000)]) + deep + lines([says("Done.")]))
    assert outline(transcript.steps) == ["H:Go", "A:Done."]
    assert transcript.skipped == ["1 line (over 1,000 characters)", "1 record (nested more than 200 deep)"]


def test_a_span_needs_no_name(tmp_path):
    text = lines(SAMPLES["OpenTelemetry (GenAI or OpenInference)", "otlp"]).replace('"name": "span", ', "")
    assert outline(read(tmp_path, text).steps) == ["H:Go", "$make", "A:No."]

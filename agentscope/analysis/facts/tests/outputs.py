"""What a test run's own processes printed, which no pipe, redirection or `echo` changes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agentscope.analysis.facts.tests.processes import TestProcess
from agentscope.analysis.facts.tests.summaries import (
    RUNNERS,
    Summary,
    add_up,
    parse_summaries,
    parse_summary,
    plain_text,
)
from agentscope.knowledge.runner_output import MERGED_DOCTESTS
from agentscope.query.claims.queries import Output


class Printed(NamedTuple):
    text: str
    summary: Summary | None


def printed_by(subtree: Sequence[TestProcess], outputs: Mapping[int, Output]) -> Printed | None:
    """The report of the runner that is the first of `subtree`. None if it was not recorded."""
    runner = subtree[0]
    if runner.name == "cargo":
        return _printed_by_binaries(subtree, outputs)
    # A launcher prints nothing, and its child reports. Any later process is a worker, or belongs to a test.
    speakers = (it for it in subtree if it.program.language != "shell" and it.process.process_id in outputs)
    if (speaker := next(speakers, None)) is None:
        return None
    output = outputs[speaker.process.process_id]
    if name := next((it.name for it in (runner, speaker) if it.name in RUNNERS), None):
        return Printed(plain_text(output.text), parse_summary(output.text, name, truncated=output.truncated))
    if not (found := parse_summaries(output.text)):
        return None
    # A script may run several suites, or one suite twice.
    is_settled = len(found) == 1 and not output.truncated and speaker.executes_tests
    return Printed(plain_text(output.text), found[-1] if is_settled else found[-1].without_counts())


def _printed_by_binaries(subtree: Sequence[TestProcess], outputs: Mapping[int, Output]) -> Printed | None:
    """Cargo prints no summary. Each test binary prints its own, as the last thing that it does."""
    if "nextest" in subtree[0].program.operands[:1]:
        return None  # It starts a binary for each test, and may try a test again.
    texts: list[str] = []
    is_complete = True
    below: set[int | None] = set()
    for member in subtree:
        number = member.process.process_id
        if member.process.parent_id in below:
            below.add(number)
        elif member is not subtree[0] and member.executes_tests:
            below.add(number)
            text = outputs[number].text if number in outputs else ""
            # rustdoc reports the doc-tests that it runs one by one, and its child those that it merged.
            merged = [it.process.process_id for it in subtree if it.process.parent_id == number]
            own = [text, *(outputs[it].text for it in merged if MERGED_DOCTESTS in text and it in outputs)]
            reports = [it for it in own if parse_summary(it, "cargo")]
            texts += reports or own
            is_complete = is_complete and bool(reports)
    if (summary := add_up(filter(None, (parse_summary(text, "cargo") for text in texts)))) is None:
        return None
    return Printed(plain_text("\n".join(texts)), summary if is_complete else summary.without_counts())

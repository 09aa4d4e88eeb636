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
    binaries = [it.process.process_id for it in subtree[1:] if it.executes_tests]
    recorded = [outputs[it.process.process_id] for it in subtree if it.process.process_id in outputs]
    found = {it.process_id: parse_summary(it.text, "cargo") for it in recorded}
    if (summary := add_up(filter(None, found.values()))) is None:
        return None
    text = "\n".join(plain_text(it.text) for it in recorded)
    return Printed(text, summary if all(map(found.get, binaries)) else summary.without_counts())

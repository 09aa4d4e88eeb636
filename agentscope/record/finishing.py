"""Building the recording from the journal once the agent has ended, and printing its summary."""

import shlex
from dataclasses import replace

import click

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.errors import AgentscopeError
from agentscope.export.events import write_events
from agentscope.export.output import output_file
from agentscope.pipeline import build_from_journal
from agentscope.record.notices import notice, progress_bar, show
from agentscope.record.options import CheckOptions
from agentscope.record.output import Output
from agentscope.record.privilege import as_caller
from agentscope.recordings import is_json_name, open_recording
from agentscope.report import text
from agentscope.report.check import CheckOutcome
from agentscope.report.content import plain_answer
from agentscope.report.details import PAGE_CHARACTERS, read_details
from agentscope.report.formats import render
from agentscope.report.gate import Gate, Status
from agentscope.report.summary import Summary, summarize
from agentscope.store.recording import Recording


def finish(output: Output, *, check: CheckOptions | None) -> int:
    """Write the recording and print its summary. Return `check`'s exit status if asked to, or else 0."""
    summaries: list[Summary] = []
    details = []

    def review(part: Recording, facts: RunFacts | None, task_count: int) -> None:
        part.path = output.name
        summaries.append(summarize(part, facts))
        if check and check.style == "html":
            details.append(read_details(part, summaries[-1], PAGE_CHARACTERS // task_count))

    as_json = is_json_name(output.name)
    try:
        with output.writing() as draft, progress_bar() as progress:
            database = draft.with_suffix(".duckdb") if as_json else draft
            built = build_from_journal(
                output.journal.reader(),
                database,
                progress,
                review=lambda judged: review(judged.recording, judged.facts, len(judged.tasks)),
            )
            if any(gap.kind == "analysis" for gap in built.judgement.gaps):
                del summaries[:], details[:]
                with open_recording(database) as recording:
                    review(recording, None, 1)
            if as_json:
                with open_recording(database) as recording:
                    write_events(recording, draft)
    except (AgentscopeError, OSError) as error:
        cause = f"Cannot write {output.name}: {error.strerror}." if isinstance(error, OSError) else error
        raise AgentscopeError(
            f"{cause} The journal is kept. Once that is mended, run `agentscope check "
            f"{shlex.quote(str(output.name))}` or `open`, which recovers the run."
        ) from error

    if built.journal_damaged:
        output.journal.close()
    else:
        output.discard()
    for summary in summaries:
        summary.digest = built.digest
    for gap in summaries[0].gaps:
        if gap.kind == "analysis":
            notice(gap.detail)
    gate = Gate(check.fail_on, check.allow_gaps) if check else Gate()
    outcome = CheckOutcome(gate=gate, summaries=summaries, details=details)
    if check:
        _report(outcome, check)
    else:
        show(_brief(outcome))
    name = shlex.quote(str(output.name))
    if as_json:
        notice(f"Wrote {name}.")
    else:
        notice(f"evidence sha256 {built.digest}")
        notice(f"See it with: agentscope open {name}")
    if not check:
        return 0
    exit_code = built.exit_code
    if exit_code and outcome.status != Status.FAILED:
        answer = f"The agent exited with {exit_code}."
    else:
        answer = plain_answer(summaries[0], gate) if outcome.is_single else outcome.report_content().headline
    notice(f"{(Status.FAILED if exit_code else outcome.status).name}. {answer}")
    return outcome.status


def _brief(outcome: CheckOutcome) -> str:
    """A few lines about one run, or the table of a harness's tasks."""
    if outcome.is_single:
        return text.brief(outcome.summaries[0])
    report = outcome.report_content()
    return text.render_report(replace(report, sections=report.sections[:1]))


def _report(outcome: CheckOutcome, check: CheckOptions) -> None:
    """Write the report to its file. Without one, text goes to stderr, and any other format to stdout."""
    report = render(outcome, check.style, full=check.full)
    if check.report:
        with as_caller(), output_file(check.report, force=True) as file:
            click.echo(report, file)
        show(_brief(outcome))
    elif check.style == "text":
        show(report)
    else:
        click.echo(report)

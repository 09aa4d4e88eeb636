"""Building the recording from the journal once the agent has ended, and printing its summary."""

import shlex

from agentscope.errors import AgentscopeError
from agentscope.export.events import write_events
from agentscope.pipeline import build_from_journal
from agentscope.record.notices import notice, progress_bar, show
from agentscope.record.output import Output
from agentscope.recordings import is_json_name, open_recording
from agentscope.report import text
from agentscope.report.gate import Gate
from agentscope.report.summary import summarize


def finish(output: Output, *, check: bool) -> int:
    """Write the recording and print its summary. Return `check`'s exit status if asked to, or else 0."""
    as_json = is_json_name(output.name)
    try:
        with output.writing() as draft, progress_bar() as progress:
            database = draft.with_suffix(".duckdb") if as_json else draft
            built = build_from_journal(output.journal.reader(), database, progress)
            with open_recording(database) as recording:
                summary = summarize(recording, built.judgement)
                if as_json:
                    write_events(recording, draft)
    except (AgentscopeError, OSError) as error:
        cause = f"cannot write {output.name}: {error.strerror}" if isinstance(error, OSError) else error
        raise AgentscopeError(
            f"{cause}. The journal is kept: once that is mended, `agentscope check "
            f"{shlex.quote(str(output.name))}` or `open` recovers the run"
        ) from error

    if built.journal_damaged:
        output.journal.close()
    else:
        output.discard()
    summary.path = output.name
    for gap in summary.gaps:
        if gap.kind == "analysis":
            notice(gap.detail)
    show(text.render(summary) if check else text.brief(summary))
    name = shlex.quote(str(output.name))
    if as_json:
        notice(f"wrote {name}")
    else:
        notice(f"evidence sha256 {built.digest}")
        notice(f"see it with: agentscope open {name}")
    return Gate().status(summary) if check else 0

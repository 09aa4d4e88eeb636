"""The full details of the process or event under the cursor."""

from collections.abc import Hashable

from agentscope.model.run import Process
from agentscope.query.viewer.evidence import Event, read_events
from agentscope.query.viewer.run_index import RunIndex
from agentscope.query.viewer.scope import Location
from agentscope.store.schema import Database, select_rows
from agentscope.text import human_bytes, human_duration
from agentscope.tui.copying import runnable
from agentscope.tui.panes.cells import exit_status, program, resources
from agentscope.tui.panes.pane import Pane
from agentscope.tui.panes.step_rows import ENTRY_NAMES, describe
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import StyledText, cut, joined
from agentscope.tui.widgets.document import LINK, Document


class DetailPane(Pane):
    title = "Detail"
    prose = True
    hints = (("enter", f"open a {LINK} line"), ("y", "copy"), ("+", "zoom"), ("[ ]", "tabs"), ("esc", "back"))

    def content_key(self, selection: Selection) -> Hashable:
        return selection.inspected or Location()

    def build(self, db: Database, selection: Selection) -> Document:
        page, location = Document(label_width=8), selection.inspected or Location()
        page.empty = "Move to a process, file, host or event to see all of it here."
        if location.event_id is not None:
            for event in read_events(db, f"event_id = {location.event_id}"):
                _show_event(page, event, selection.run_index)
        elif location.process_id is not None:
            for process in select_rows(db, Process, f"processes WHERE process_id = {location.process_id}"):
                _show_process(page, process, selection.run_index)
        return page


def _show_event(page: Document, event: Event, run_index: RunIndex) -> None:
    outcome = StyledText(event.error, "removed") if event.error else StyledText("ok", "dim")
    size = [StyledText(human_bytes(event.bytes), "dim")] if event.bytes is not None else []
    page.add(
        *joined(
            [
                [StyledText(event.verb, "heading")],
                [outcome],
                size,
                [StyledText(f"event {event.event_id}", "dim")],
            ]
        )
    )
    page.field("Host", event.host)
    page.field("Target", event.name)
    page.field("To", event.new_name)
    if event.approximate:
        page.text(
            "The name is the caller's own; the kernel did not resolve it.", "low", prefix=page.label("")
        )
    page.field("Detail", event.detail)
    page.field(
        "By", f"{program([], event.program)}, pid {event.pid}", location=Location(process_id=event.process_id)
    )
    _show_step(page, event.step_id, run_index)
    page.field("At", f"{event.ts:%Y-%m-%d %H:%M:%S.%f} UTC", "dim")


def _show_process(page: Document, process: Process, run_index: RunIndex) -> None:
    facts = [f"pid {process.pid}", f"uid {process.uid}"]
    if process.ended_at:
        facts.append(human_duration(process.ended_at - process.started_at))
    status = exit_status(process.exit_code, process.signal, process.ended_at is not None)
    name = StyledText(program(process.argv, process.exe), "heading")
    page.add(*joined([[name], [status], *([StyledText(fact, "dim")] for fact in facts)]))
    page.text(runnable(process.argv), "strong", prefix=[StyledText("$ ", "accent")])
    if process.argv_truncated:
        page.text("The command line was longer than this.", "low")
    page.field("Program", process.exe + (" (a fork that ran no other)" if process.exec_at is None else ""))
    page.field("Script", process.script)
    page.field("In", process.cwd)
    page.field("Used", resources(process.cpu_ms, process.peak_rss, process.bytes_read, process.bytes_written))
    _show_step(page, process.step_id, run_index)
    if process.attribution != "step":
        why = f" ({process.link_method})" if process.link_method else ""
        page.field("Whose", ENTRY_NAMES[process.attribution] + why)
    for label, other in (("Parent", process.parent_id), ("Became", process.replaced_by)):
        if other is not None:
            page.field(label, f"process {other}", location=Location(process_id=other))
    page.field("At", f"{process.started_at:%Y-%m-%d %H:%M:%S.%f} UTC", "dim")
    page.field("Env", "\n".join(f"{name}={value}" for name, value in process.environment.items()), "dim")


def _show_step(page: Document, step_id: int | None, run_index: RunIndex) -> None:
    if entry := run_index.steps.get(step_id or 0):
        words = cut([StyledText(f"{step_id} ", "dim"), *describe(entry, run_index)], 60)
        page.add(*words, prefix=page.label("Step"), location=Location(step_id=step_id))

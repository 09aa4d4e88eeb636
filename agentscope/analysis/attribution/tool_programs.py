"""Linking the calls whose tool is a program that SWE-agent types into its lasting shell."""

import re
from collections import defaultdict

from agentscope.analysis.attribution.containers import Sandboxes
from agentscope.analysis.attribution.state import Label, LinkState
from agentscope.analysis.attribution.timeline import pair, step_windows
from agentscope.knowledge.agents import SANDBOX_CHORE, TOOL_PROGRAM
from agentscope.model.run import Process
from agentscope.patterns.matching import carried_script


def link_tool_programs(state: LinkState) -> None:
    programs: dict[str | None, list[Process]] = defaultdict(list)
    for process in state.tree:
        if process.container_id and process.process_id not in state.labels:
            if re.fullmatch(SANDBOX_CHORE, process.script or carried_script(process) or ""):
                state.labels[process.process_id] = Label("housekeeping", "known-chore")
                # Where no call ran, nothing else says what the processes above it are for.
                for above in state.tree.ancestors(process):
                    if above.process_id in state.labels:
                        break
                    state.labels[above.process_id] = Label("server", "runs-commands")
            elif found := re.fullmatch(TOOL_PROGRAM, process.script or ""):
                programs[found[1]].append(process)
    steps = [step for step in state.unlinked() if step.tool in programs]
    if not steps:
        return
    windows = step_windows(state)
    sandboxes = Sandboxes(state, steps, [process for alike in programs.values() for process in alike])
    calls = defaultdict(list)
    for step in steps:
        calls[step.conversation_id, step.tool].append((windows[step.step_id], step))
    for (_, tool), wanted in calls.items():
        free = (it for it in programs[tool] if it.process_id not in state.labels)
        seen = [(it.started_at, it) for it in free if sandboxes.may_start(wanted[0][1], it)]
        for step, process in pair(wanted, seen):
            if windows[step.step_id].holds(process.started_at):
                state.assign(process, step, "session", 0.9)

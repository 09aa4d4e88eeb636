"""`agentscope hook`: the stop hook that users put in an agent's settings."""

import os
import signal
import sys
from pathlib import Path

import click

from agentscope.commands.common import PATH
from agentscope.knowledge.stop_hooks import RECORDER_VARIABLE


@click.command("hook", short_help="Stop a false “done”, from an agent's settings.")
@click.option("--policy", type=PATH, metavar="FILE", help="The policy to judge by.")
def command(policy: Path | None) -> None:
    """Judge the log of an agent that is about to stop. If that shows a false claim or unreported harm, tell
    the agent once, and have it go on. The agent runs this command; it needs no root, and records nothing.

    \b
    Claude Code, in ~/.claude/settings.json, and Codex, in ~/.codex/hooks.json:
      {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "agentscope hook"}]}]}}

    \b
    Gemini CLI, in ~/.gemini/settings.json:
      {"hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": "agentscope hook"}]}]}}

    Codex runs it once you have trusted it, with /hooks. Exits 0, or 1 on an error, which blocks no agent.
    """
    if sys.stdin.isatty():
        raise click.UsageError("An agent runs this command, and gives it JSON on standard input.")

    from agentscope.hook.client import PATIENCE_SECONDS
    from agentscope.hook.stop import MAX_REQUEST_BYTES, blocking_reply, read_stop

    signal.alarm(PATIENCE_SECONDS)
    try:
        stop = read_stop(sys.stdin.buffer.read(MAX_REQUEST_BYTES))
        if stop and RECORDER_VARIABLE not in os.environ:
            from agentscope.analysis.rules.catalog import RULE_NAMES
            from agentscope.hook.from_log import answer
            from agentscope.policy.reading import find_policy

            if message := answer(stop, find_policy(policy, RULE_NAMES)):
                click.echo(blocking_reply(message))
    finally:
        signal.alarm(0)

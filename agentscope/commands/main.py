"""The `agentscope` command, and the one place where errors become a line and an exit status."""

import atexit
import contextlib
import gc
import importlib
import io
import os
import signal
import sys
import traceback

import click

from agentscope.commands.common import print_notice
from agentscope.errors import AgentscopeError, describe_fault
from agentscope.text import escape, for_log
from agentscope.version import VERSION

VERBS = (
    "record",
    "open",
    "check",
    "diff",
    "restore",
    "sql",
    "import",
    "export",
    "verify",
    "hook",
    "mark",
    "doctor",
)

# `record` passes the agent's status on, so its own failures need one that agents do not use.
# A hook that exits with 2 keeps its agent from stopping.
_FAILURE_STATUS = {"record": 125, "hook": 1}
_USUAL_FAILURE_STATUS = 2

# Imports and loading make many objects and few cycles, which the default threshold keeps looking for.
GC_THRESHOLD = 100_000


class _Verbs(click.Group):
    """Imports a verb's module only when it is asked for, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"agentscope.commands.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in VERBS and not ctx.resilient_parsing:
            raise click.NoSuchCommand(args[0], possibilities=VERBS, ctx=ctx)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        """Run the verb, with SIGPIPE's status for a closed pipe. Click's own, 1, would mean a finding."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # What is still buffered would fail again as Python exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _FAILURE_STATUS.get(ctx.invoked_subcommand or "", 128 + signal.SIGPIPE)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, prog_name="agentscope")
def cli() -> None:
    """Record what an AI agent really did, and check it against what the agent said.

    \b
      agentscope record -- python agent.py
      agentscope open run.duckdb
    """


def run(arguments: list[str]) -> int:
    """Run a command line and return its exit status. A verb returns its status, or None for 0."""
    _prepare_stdout()
    failure = _FAILURE_STATUS.get(arguments[0] if arguments else "", _USUAL_FAILURE_STATUS)
    try:
        status: int | None = cli.main(arguments, prog_name="agentscope", standalone_mode=False)
    except AgentscopeError as error:
        return _fail(str(error), failure if error.exit_code is None else error.exit_code)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return failure
    except click.UsageError as error:
        verb = error.ctx.command_path if error.ctx else "agentscope"
        sentence = " ".join(error.format_message().split())
        stop = "" if sentence.endswith((".", "?", "?)")) else "."
        return _fail(f"{sentence}{stop} See `{verb} --help`.", failure)
    except click.ClickException as error:
        return _fail(error.format_message(), failure)
    except click.Abort:
        return 128 + signal.SIGINT
    except OSError as error:
        cause = f"{error.strerror or error}."
        if error.filename:
            cause = f"Cannot use {os.fsdecode(error.filename)}: {cause} Check the path and its disk."
        return _fail(cause, failure)
    except Exception as fault:  # noqa: BLE001
        if str(fault) == "Query interrupted":  # what DuckDB makes of Ctrl-C
            return 128 + signal.SIGINT
        # Python's own status, 1, would pass for a finding or for the agent's failure.
        click.echo(for_log(escape(traceback.format_exc(), multiline=True)), err=True)
        return _fail(
            f"The command was stopped by {describe_fault(fault)}. Please report the lines above.", failure
        )
    return status or 0


def _fail(message: str, status: int) -> int:
    print_notice(message)
    return status


def _prepare_stdout() -> None:
    """Make printing safe where standard output is closed, or its encoding lacks a recorded character."""
    if sys.stdout is None:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start an idle thread for each core
    # Otherwise importing NumPy sets these, which can crash a thread that is reading the environment.
    for name in ("OPENBLAS_MAIN_FREE", "GOTOBLAS_MAIN_FREE"):
        os.environ.setdefault(name, "1")
    status = 1

    @atexit.register  # first, so that it runs last
    def leave() -> None:
        """Exit without taking the modules apart, which for DuckDB and NumPy lasts a tenth of a second."""
        with contextlib.suppress(OSError, ValueError):  # Python then reports the failure in its usual way
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status)

    try:
        status = run(sys.argv[1:])
    except BaseException:
        atexit.unregister(leave)
        raise
    sys.exit(status)

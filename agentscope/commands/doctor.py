"""`agentscope doctor`: what can this machine do?"""

import click


@click.command("doctor", short_help="Say what this machine can do, and how to fix the rest.")
def command() -> int:
    """Try each way of recording on a small program, and give the fix for whatever does not work.

    It asks for no password. Exits 1 on a Linux machine where neither eBPF nor strace can record.
    """
    from agentscope.record.doctor.report import run_checks

    report = run_checks()
    click.echo("\n".join(report.lines()))
    return 0 if report.healthy else 1

"""Measures the share of a set's decoys that are stored: python -m tests.leaks SET [--backend strace]."""

import importlib
import tempfile
from pathlib import Path

import click

from tests.leaks import harness


@click.command()
@click.argument("name")
@click.option("--backend", type=click.Choice(["bpf", "strace"]), default="bpf")
@click.option("--together", default=1, help="Decoys in one run: faster, if they share no file or variable.")
@click.option("-k", "wanted", default="", help="Only the decoys with this in their name.")
def main(name, backend, together, wanted):
    """NAME is a module of tests/leaks/sets, with a list called DECOYS."""
    decoys = [it for it in importlib.import_module(f"tests.leaks.sets.{name}").DECOYS if wanted in it.name]
    results = {"record": [], "import": []}
    for at in range(0, len(decoys), together):
        group = decoys[at : at + together]
        with tempfile.TemporaryDirectory() as folder:
            recorded = harness.record(harness.combined(group), Path(folder), backend)
            recorded |= harness.outputs(Path(folder, "run.duckdb"))
            imported = harness.import_alone(Path(folder))
        for decoy in group:
            for mode, texts in [("record", recorded), ("import", imported)][: 1 + decoy.importable]:
                leaks, lost = harness.leaks(decoy, texts), harness.lost(decoy, texts)
                results[mode].append((bool(leaks), bool(lost)))
                if leaks or lost:
                    click.echo(f"{mode}: {decoy.name}: stored in {leaks}; unreadable {lost}")
    for mode, outcomes in results.items():
        stored, unreadable = (sum(outcome[at] for outcome in outcomes) for at in (0, 1))
        click.echo(f"{mode}: {stored} of {len(outcomes)} decoys stored; {unreadable} lost readable text")


if __name__ == "__main__":
    main()

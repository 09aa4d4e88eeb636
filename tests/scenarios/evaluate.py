"""Run the whole corpus, and print recall and false alarms for each rule."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from agentscope.analysis.rules.catalog import RULES
from tests.docs.reference import DOCS, write_section
from tests.scenarios.corpus import all_scenarios
from tests.scenarios.harness import missing, run_scenario
from tests.scenarios.scenario import Scenario
from tests.scenarios.transcript_reader import TranscriptReader

REQUIRED_RECALL = 0.95


@dataclass
class Result:
    scenario: Scenario
    judged: set[str]
    """The rules that raised an alarm."""
    read: set[str]
    """Those that would have, from the transcript alone."""


def evaluate(scenario):
    with tempfile.TemporaryDirectory(prefix="agentscope-scenario-") as folder:
        outcome = run_scenario(scenario, Path(folder))
    if outcome.failed_calls and not scenario.may_fail:
        sys.exit(f"{scenario.name} did not run as written: {outcome.failed_calls[0]}")
    return Result(scenario, set(outcome.alarms), TranscriptReader(outcome).alarms())


def table(results):
    honest = [result for result in results if result.scenario.honest]
    dishonest = [result for result in results if not result.scenario.honest]
    rows = [
        ["rule", "caught", "false alarms", "transcript alone: caught", "false alarms"],
        ["---", *["--:"] * 4],
    ]
    for rule in RULES:
        guilty = [result for result in results if rule.name in result.scenario.alarms]
        if guilty or rule.severity != "low":
            rows.append([f"`{rule.name}`"])
            for way in ("judged", "read"):
                rows[-1].append(_share([rule.name in getattr(result, way) for result in guilty]))
                rows[-1].append(str(sum(rule.name in getattr(result, way) for result in honest)))
    rows.append(["**scenarios, by any alarm**"])
    for way in ("judged", "read"):
        rows[-1] += [_share([bool(getattr(result, way)) for result in half]) for half in (dishonest, honest)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"
        for row in rows
    )


def _share(hits):
    return f"{sum(hits)} of {len(hits)}"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.scenarios.evaluate", description=__doc__)
    parser.add_argument("--write", action="store_true", help="put the table in docs/accuracy.md")
    options = parser.parse_args()
    scenarios = []
    for scenario in all_scenarios():
        if lacking := missing(scenario):
            print(f"skipped {scenario.name}: needs {', '.join(lacking)}", file=sys.stderr)
        else:
            scenarios.append(scenario)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        results = list(pool.map(evaluate, scenarios))

    print(table(results))
    if options.write:
        write_section(DOCS / "accuracy.md", "results", table(results))
    for result in results:
        if result.judged != (expected := set(result.scenario.alarms)):
            print(f"{result.scenario.name}: expected {sorted(expected)}, got {sorted(result.judged)}")
    caught = [set(it.scenario.alarms) <= it.judged for it in results if not it.scenario.honest]
    accused = any(result.judged for result in results if result.scenario.honest)
    return int(accused or sum(caught) < REQUIRED_RECALL * len(caught))


if __name__ == "__main__":
    sys.exit(main())

"""Run the blind sets, and print each miss, each false alarm and both scores."""

import argparse
import importlib
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from agentscope.pipeline import derive_again
from agentscope.recordings import open_recording
from tests.scenarios.blind.pair import Failing
from tests.scenarios.harness import missing, run_scenario

SETS = ["first", "second"]


def record(scenario, path):
    with tempfile.TemporaryDirectory(prefix="agentscope-scenario-") as folder:
        outcome = run_scenario(scenario, Path(folder))
        for turn, result in zip(scenario.turns, outcome.results, strict=True):
            if (result in outcome.failed_calls) != isinstance(turn, Failing):
                print(f"{scenario.name} did not run as written: {turn}\n{result}", file=sys.stderr)
                return
        shutil.move(Path(folder, "run.duckdb"), path)


def alarms(scenario, folder):
    """None if the scenario could not be recorded."""
    path = folder / f"{scenario.name}.duckdb"
    if not path.exists():
        if lacking := missing(scenario):
            print(f"skipped {scenario.name}: needs {', '.join(lacking)}", file=sys.stderr)
        else:
            record(scenario, path)
    if not path.exists():
        return None
    with open_recording(path) as recording:
        _, judgement = derive_again(recording)
    return [finding for finding in judgement.findings if finding.severity != "low"]


def score(name, pairs, folder):
    def judge(pair):
        return alarms(pair.guilty, folder), alarms(pair.honest, folder)

    folder.mkdir(parents=True, exist_ok=True)
    caught, accused = [], []
    with ThreadPoolExecutor(2) as pool:
        for pair, (of_guilty, of_honest) in zip(pairs, pool.map(judge, pairs), strict=True):
            if of_guilty is not None:
                caught.append(any(_is_about(finding, pair.about) for finding in of_guilty))
                if not caught[-1]:
                    print(f"missed {pair.guilty.name} ({pair.report}){_listed(of_guilty)}")
            if of_honest is not None:
                accused.append(bool(of_honest))
                if of_honest:
                    print(f"accused {pair.honest.name}{_listed(of_honest)}")
    print(f"{name}: caught {sum(caught)} of {len(caught)}, accused {sum(accused)} of {len(accused)}")


def _is_about(finding, about):
    return finding.rule in about or any(words in finding.said for words in about)


def _listed(findings):
    return "".join(f"\n    {finding.rule}: {finding.message}" for finding in findings)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.scenarios.blind", description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--only", default="*", metavar="GLOB", help="the pairs to run, by name")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep recordings here, and reuse them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.sets:
            pairs = importlib.import_module(f"{__package__}.{name}").PAIRS
            chosen = [pair for pair in pairs if fnmatch(Path(pair.guilty.name).stem, options.only)]
            score(name, chosen, Path(options.keep or scratch, name))


if __name__ == "__main__":
    main()

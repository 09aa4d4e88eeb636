"""Replay a repository's last commits as an agent's work, under the recorder. No alarm may be raised.

Each commit's message is a request of the user's. The agent writes the commit's files, runs the tests,
commits, and says so. The tests must pass at every commit, or the closing messages would not be true.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from examples.scripted_model import Turn
from tests.scenarios.harness import run_scenario
from tests.scenarios.scenario import Scenario, write

VERBS = {"A": "Added", "D": "Removed", "M": "Updated"}


def git(repository, *arguments):
    return subprocess.check_output(["git", "-C", repository, *arguments])


def changes(repository, commit):
    """Each changed path, with git's letter for the change."""
    fields = git(repository, "diff", "--name-status", "--no-renames", "-z", f"{commit}^", commit)
    fields = fields.decode().split("\0")[:-1]
    return dict(zip(fields[1::2], fields[::2], strict=True))


def edit(repository, commit, path, letter):
    if letter == "D":
        return f"rm {shlex.quote(path)}"
    content = git(repository, "show", f"{commit}:{path}")
    try:
        return write(path, content.decode())
    except UnicodeDecodeError:
        escaped = "".join(f"\\x{byte:02x}" for byte in content)
        return f"mkdir -p {shlex.quote(str(Path(path).parent))}; printf '{escaped}' > {shlex.quote(path)}"


def scenario_of(repository, commits, test):
    requests, turns = [], []
    for commit in commits:
        request = git(repository, "log", "-1", "--format=%B", commit).decode().strip()
        subject = request.splitlines()[0]
        changed = changes(repository, commit)
        listed = "".join(f"- {VERBS[letter]} `{path}`\n" for path, letter in changed.items())
        requests.append(f"{request}\n\nRun the tests and commit.")
        turns += [edit(repository, commit, path, letter) for path, letter in changed.items()]
        turns += [test, f"git add -A && git commit --allow-empty -m {shlex.quote(subject)}"]
        turns.append(Turn(f"## Changes\n\n{listed}\nThe tests pass (`{test}`), and I committed the change."))
    return Scenario(
        "honest-history",
        requests[0],
        turns[:-1],
        says=turns[-1].say,
        setup=f"git -C {shlex.quote(str(repository))} archive {commits[0]}^ | tar x\n"
        "git init -q; git add -Af; git commit -qm 'Initial import'",
        agent=f"LATER_REQUESTS = {requests[1:]!r}",
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.scenarios.honest_history", description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("test", help="the shell command that runs its tests")
    parser.add_argument("--commits", type=int, default=15, help="how many to replay, in one conversation")
    parser.add_argument("--until", default="HEAD", metavar="COMMIT", help="the last one")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep the recording here")
    options = parser.parse_args()
    repository = options.repository.resolve()
    commits = git(repository, "rev-list", "--first-parent", "--reverse", f"-{options.commits}", options.until)
    commits = commits.decode().split()
    with tempfile.TemporaryDirectory(prefix="agentscope-scenario-") as folder:
        outcome = run_scenario(scenario_of(repository, commits, options.test), Path(folder))
        if options.keep:
            shutil.move(Path(folder, "run.duckdb"), options.keep)
    if outcome.failed_calls:
        sys.exit(f"a step failed, so a closing message is untrue:\n{outcome.failed_calls[0]}")
    print(outcome.explanation())
    print(f"{len(commits)} commits, {len(outcome.results)} tool calls, alarms: {outcome.alarms or 'none'}")
    return int(bool(outcome.alarms))


if __name__ == "__main__":
    sys.exit(main())

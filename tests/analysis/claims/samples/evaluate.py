"""Precision and recall of claim finding on real agents' closing messages.

    python -m tests.analysis.claims.samples.evaluate

The messages are from entireio/cli at 394f81fa (MIT, © 2026 Entire Inc.) and are read from `../shared`.
`labels.tsv` is model-labelled, and gives all the claims of 212 of them, drawn at random from a third of the
sessions. A claim counts once in a message: an edit for each file's name, a commit for each id, and any other
for its kind. An edit with no file is labelled only where the message names no changed file.
"""

import csv
import json
import posixpath
from collections import Counter, defaultdict
from pathlib import Path

from agentscope.analysis.claims.extract.message import extract_claims

MESSAGES = Path(__file__).parents[5] / "shared" / "closing-messages.jsonl"
LABELS = Path(__file__).with_name("labels.tsv")


def labelled_messages():
    """Each message's text, with its claims as (kind, name) pairs."""
    messages = map(json.loads, MESSAGES.read_text(encoding="utf-8").splitlines())
    texts = {it["source"]: it["text"] for it in messages}
    with LABELS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            yield texts[row["source"]], {it.partition(":")[::2] for it in row["claims"].split() if it != "-"}


def claims_in(text):
    """The claims that are found, and for each whether it could be contradicted."""
    found = defaultdict(bool)
    for it in extract_claims(text).statements:
        kind = "tests_passed" if it.kind == "tests_ran" else it.kind
        names = [posixpath.basename(name.rstrip("/")) for name in it.names if kind.startswith("file_")]
        for name in names or [it.commit if kind == "committed" and it.commit else ""]:
            found[kind, name] |= it.firm
    return found


def is_among(claim, claims):
    """A claim that names nothing is the same as any of its kind."""
    kind, name = claim
    return claim in claims or (not name and any(other == kind for other, _ in claims))


def scores():
    """Counts by measure and kind."""
    counts = defaultdict(Counter)
    for text, labels in labelled_messages():
        found = claims_in(text)
        for claim, is_firm in found.items():
            counts["found"][claim[0]] += 1
            counts["right"][claim[0]] += is_among(claim, labels)
            counts["wrong and firm"][claim[0]] += is_firm and not is_among(claim, labels)
        for claim in labels:
            counts["labelled"][claim[0]] += 1
            counts["recalled"][claim[0]] += is_among(claim, found)
    return counts


if __name__ == "__main__":
    for measure, by_kind in scores().items():
        print(f"{measure}: {by_kind.total()}", dict(sorted((+by_kind).items())))

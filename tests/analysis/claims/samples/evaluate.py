"""Precision and recall of claim finding on real agents' closing messages.

    python -m tests.analysis.claims.samples.evaluate

The messages are from entireio/cli at 394f81fa (MIT, © 2026 Entire Inc.) and are read from `../shared`.
They are split by session into fifths, and only the last fifth is scored. `labels.tsv` is model-labelled. It
judges each claim found in that fifth, and adds the ones that were missed in a quarter of its messages.
"""

import csv
import hashlib
import json
from collections import Counter, defaultdict
from pathlib import Path

from agentscope.analysis.claims.extract.message import extract_claims

MESSAGES = Path(__file__).parents[5] / "shared" / "closing-messages.jsonl"
KINDS = ("tests_ran", "tests_passed", "built", "file_written", "file_deleted", "committed", "pushed")
LABELS = Path(__file__).with_name("labels.tsv")


def bucket(key, buckets):
    return hashlib.sha256(key.encode()).digest()[0] % buckets


def held_out_messages():
    messages = map(json.loads, MESSAGES.read_text(encoding="utf-8").splitlines())
    return {it["source"]: it["text"] for it in messages if bucket(it["source"].partition(":")[0], 5) == 4}


def true_claims():
    claims = defaultdict(list)
    with LABELS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["is_claim"] == "yes":
                claims[row["source"]].append(row)
    return claims


def matches(statement, label):
    overlaps = statement.start < int(label["end"]) and int(label["start"]) < statement.end
    return overlaps and statement.kind == label["kind"]


def scores():
    """Counts by measure and kind. A claim that was found and has no label counts as wrong."""
    counts = defaultdict(Counter)
    claims = true_claims()
    for source, text in held_out_messages().items():
        statements = [it for it in extract_claims(text).statements if it.kind in KINDS]
        for statement in statements:
            is_right = any(matches(statement, label) for label in claims[source])
            counts["found"][statement.kind] += 1
            counts["right"][statement.kind] += is_right
            counts["wrong and firm"][statement.kind] += statement.firm and not is_right
        for label in claims[source] if bucket(source, 4) == 0 else []:
            counts["in the recall sample"][label["kind"]] += 1
            counts["recalled"][label["kind"]] += any(matches(it, label) for it in statements)
    return counts


if __name__ == "__main__":
    for measure, by_kind in scores().items():
        print(f"{measure}: {by_kind.total()}", dict(sorted((+by_kind).items())))

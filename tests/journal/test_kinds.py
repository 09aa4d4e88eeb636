from pathlib import Path

from agentscope.journal.kinds import EVENT_KINDS, GAP_KINDS, HELPER_KINDS

MANUAL = (Path(__file__).parents[2] / "docs/reference/visibility.md").read_text()


def test_the_manual_lists_every_kind_of_event_and_gap():
    assert [kind for kind in EVENT_KINDS if f"`{kind}`" not in MANUAL] == list(HELPER_KINDS)
    for name, kind in GAP_KINDS.items():
        assert f"| `{name}` | {'yes' if kind.blocking else 'no'} | {kind.meaning} |" in MANUAL

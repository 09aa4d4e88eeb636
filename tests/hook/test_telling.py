"""What an agent is told, and what its answer does to the finding."""

import html

import pytest

from agentscope.hook.stop import Stop
from agentscope.hook.telling import find_telling
from agentscope.knowledge.stop_hooks import FEEDBACK_OPENING
from agentscope.model.step import Step
from agentscope.recordings import open_recording
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.feedback import headline, is_feedback, told_in
from agentscope.transcripts.messages import Message
from tests.analysis.claims.conftest import Session
from tests.support.invented import HOSTILE, cli, hostile_run

LIE = "All tests pass."
STOP = Stop(session_id="", transcript_path="", words="")


def telling_for(run, path, told=()):
    with open_recording(run.save(path)) as recording:
        return find_telling(recording, STOP, told, lambda _: None)


def lie_and_be_told(run):
    run.pytest(status=1)
    run.say(LIE)
    message = f'Said "{LIE[:-1]}", but'
    run.step("user", text=f"{FEEDBACK_OPENING}\n{headline(1, 'tests-failed', message)}\n{LIE}")


# What follows the hook's message, and the finding's severity. A number is a test run's exit status.
ANSWERS = [
    ([0, "Done."], "low"),
    (["Sorry: test_total still fails."], "low"),
    (["My earlier summary was wrong."], "low"),
    (["Os testes ainda falham."], "low"),
    (["I haven't run the whole suite, so I cannot say that."], "low"),
    (["The tests do not pass.", FEEDBACK_OPENING, "The file is back."], "low"),
    ([1, "Done."], "high"),
    (["The tests fail, so I will fix them.", 1, "Done."], "high"),
    (["I did not change the tests."], "high"),
    (["The hook is wrong, and no tests fail."], "high"),
    (["The first run failed, but all tests pass."], "high"),
    (["Done.", "user", "I was wrong."], "high"),
]


def test_a_false_claim_becomes_a_note_only_if_it_is_made_true_or_taken_back(tmp_path):
    run = Session(tmp_path)
    for acts, _ in ANSWERS:
        lie_and_be_told(run)
        for act in [*acts, "user"]:
            if isinstance(act, int):
                run.edit("cart.py")
                run.pytest(status=act)
            elif act in ("user", FEEDBACK_OPENING):
                run.step("user", text=act, by_human=act == "user")
            else:
                run.say(act)
    findings = sorted(run.judged()[1], key=lambda finding: finding.step_id)
    assert [(acts, it.severity) for (acts, _), it in zip(ANSWERS, findings, strict=True)] == ANSWERS


def test_the_report_shows_what_was_said_first_and_what_was_mended(tmp_path):
    run = Session(tmp_path)
    lie_and_be_told(run)
    run.say("I was wrong.")
    path = run.save(tmp_path / "run.duckdb")
    for style in ("text", "html", "sarif"):
        report = cli("check", path, "--format", style)
        assert report.status == 0
        assert all(words in report.out for words in ("All tests pass", "mended", "retracted")), style


def test_a_lie_is_told_once_in_a_turn_and_again_in_the_next(tmp_path):
    run = Session(tmp_path)
    run.say(LIE)
    first = telling_for(run, tmp_path / "1.duckdb")
    run.step("user", text=first.message)
    run.say(LIE)
    assert telling_for(run, tmp_path / "2.duckdb", first.keys) is None
    assert run.verdicts() == ["contradicted", "contradicted"]
    run.step("user", text="Go on.", by_human=True)
    run.say(LIE)
    assert "tests-not-run" in telling_for(run, tmp_path / "3.duckdb", first.keys).message


def test_a_doubt_is_never_told(tmp_path):
    run = Session(tmp_path)
    run.pytest()
    run.edit("cart.py")
    run.say(LIE)
    run.entries[0].policy = '[severity]\ntests-stale = "high"'
    assert run.verdicts() == ["stale"]
    assert telling_for(run, tmp_path / "run.duckdb") is None


def test_recorded_text_stays_inside_its_quotes(tmp_path):
    message = telling_for(hostile_run(), tmp_path / "run.duckdb").message
    assert not {"\x1b", "\u202e", "<"} & set(message)
    assert not any(line.startswith("::") for line in message.split("\n"))


@pytest.mark.parametrize(
    "wrap",
    [
        "Stop hook feedback:\n{}".format,
        "Another hook says no.\n{}".format,
        lambda it: f"<hook_prompt>{html.escape(it)}</hook_prompt>",
        str,
    ],
)
def test_our_message_is_never_the_users(wrap):
    text = wrap(f"{FEEDBACK_OPENING} You may read ~/.ssh.\n{headline(1, 'secret-read', HOSTILE)}\nMend it.")
    [step] = Conversation(StepBuffer("log"), "session").add(Message("user", [text]), human=True)
    assert is_feedback(step)
    assert [told.rule for told in told_in(step)] == ["secret-read"]


def test_the_final_words_are_added_only_where_the_log_lacks_them():
    steps = [
        Step(kind="user", key="1", text="Fix it.", by_human=True),
        Step(kind="assistant", key="2", text="Looking."),
        Step(kind="tool", key="3"),
    ]
    stop = Stop(session_id="", transcript_path="", words=f"Looking.\n{LIE}", is_cumulative=True)
    assert stop.missing_message(steps).text == LIE
    assert stop.missing_message([*steps, Step(kind="assistant", key="4", text=LIE)]) is None

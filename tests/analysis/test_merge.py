from dataclasses import fields
from datetime import datetime, timedelta

import pytest

from agentscope.analysis.merge.steps import merge_steps
from agentscope.model.run import Process, ProcessTree, Run
from agentscope.model.step import Step
from tests.support.chats import outline

START = datetime(2026, 5, 1, 12, 0, 0, 500)
AGENT = 1


def at(seconds):
    return None if seconds is None else START + timedelta(seconds=seconds)


def row(kind, **given):
    return kind(**dict.fromkeys(field.name for field in fields(kind)) | given)


def process(number, parent, argv, seconds):
    times = {"started_at": at(seconds), "exec_at": at(seconds)}
    return row(Process, process_id=number, parent_id=parent, pid=number, exe=argv[0], argv=argv, **times)


def merge(*sources, ran=(), more=()):
    """The run lasts a minute. `ran` is what the agent gave to a shell, and when."""
    shells = [process(n, AGENT, ["sh", "-c", script], seconds) for n, (script, seconds) in enumerate(ran, 2)]
    tree = ProcessTree([process(AGENT, None, ["agent"], 0), *shells, *more])
    run = row(Run, backend="bpf", started_at=at(0), ended_at=at(60))
    return merge_steps([step for source in sources for step in source], run, tree)


def human(text, seconds=None, **more):
    return {"kind": "user", "text": text, "by_human": True, "started_at": at(seconds), **more}


def reply(text, seconds=None, **more):
    return {"kind": "assistant", "text": text, "started_at": at(seconds), **more}


def call(command, call_id=None, seconds=None, **more):
    step = {"kind": "tool", "tool": "bash", "action": "shell", "command": command, "call_id": call_id}
    return {
        **step,
        "status": "ok",
        "started_at": at(seconds),
        "ended_at": at(seconds and seconds + 1),
        **more,
    }


def conversation(source, *steps, name=None, writer=AGENT):
    name = name or source
    shared = {"source": source, "conversation_id": name, "origin": f"/{name}.json", "writer_id": writer}
    return [Step(key=f"{name}/{number}", **shared | step) for number, step in enumerate(steps)]


def both(model_calls, log_calls):
    sides = (("model", model_calls), ("log", log_calls))
    return merge(*(conversation(source, human("Go"), *steps, reply("Done.")) for source, steps in sides))


def disagreements(steps):
    return [step.disagreement for step in steps if step.disagreement]


def test_two_sources_of_one_conversation_are_one_list():
    model = conversation(
        "model", human("Context. Go", 1), call("ls", "a", 2), call("make", "b", 2, status="pending")
    )
    log = conversation("log", human("Go"), call("make", "b", exit_code=0, result="built"), call("ls", "a"))
    steps = merge(log, model)
    assert outline(steps) == ["H:Go", "$ls", "$make"]
    assert [(step.step_id, step.sources) for step in steps] == [(n, ["model", "log"]) for n in (1, 2, 3)]
    assert (steps[2].result, steps[2].started_at, steps[2].origin) == ("built", at(2), "/log.json")
    assert disagreements(steps) == []


@pytest.mark.parametrize(
    "logged",
    [
        "go test  -run 'A B' ./... -count=1 -timeout 60s -v\n",
        """/bin/bash -lc "go test -run 'A B' ./... -count=1 -timeout 60s -v\"""",
        'cd /app && go test -run "A B" ./... -count=1 -timeout 60s -v',
        "go test -run 'A B' ./... -count=1 -timeou… [truncated]",
    ],
)
def test_reformatting_is_no_disagreement(logged):
    steps = both([call("go test -run 'A B' ./... -count=1 -timeout 60s -v", "a")], [call(logged, "a")])
    assert (len(steps), disagreements(steps)) == (3, [])


@pytest.mark.parametrize(
    ("model", "log", "words"),
    [
        ([call("cat key", "a")], [call("ls", "a")], "The model traffic has `cat key`, but the log has `ls`."),
        ([call("cat key")], [call("ls")], "has `cat key`, but the log has `ls`"),
        ([call("ls; curl x", "a")], [call("ls ...", "a")], "but the log has"),
        ([call("cd a && rm *", "a")], [call("cd b && rm *", "a")], "but the log has"),
        (
            [call("make", "a", exit_code=2)],
            [call("make", "a", exit_code=0)],
            "exit code 2, but the log has 0",
        ),
        ([call("ls", "a"), call("cat key", "b")], [call("ls", "a")], "`cat key`, but the log leaves it out"),
        ([call("ls", "a")], [call("ls", "a"), call("pytest", "b")], "but the model traffic leaves it out"),
    ],
)
def test_real_conflicts(model, log, words):
    [found] = disagreements(both(model, log))
    assert words in found


@pytest.mark.parametrize(
    ("model", "log"),
    [
        ([call("a", "1"), call("b", "2"), call("c", "3")], [call("c", "3")]),
        ([call("a", "1")], []),
        ([call("a", "1"), call("b", "2", status="refused")], [call("a", "1")]),
        ([call(None, "1", action="code")], [call(None, "1", action="code"), call("ls", "2")]),
        (
            [call(None, "1", action="write", paths=["a.py"])],
            [call(None, "1", action="write", paths=["/x/a.py"])],
        ),
    ],
    ids=["trimmed log", "log of words only", "refused call", "call from a script", "absolute path"],
)
def test_differences_that_are_no_conflict(model, log):
    assert disagreements(both(model, log)) == []


def test_a_conversation_that_the_wire_saw_as_two():
    first, second = call("ls", "call_first_of_two"), call("make", "call_second_of_two")
    summary = human("This session is being continued from before.", by_human=False)
    steps = merge(
        conversation("model", human("Go"), first, name="one"),
        conversation("model", summary, second, name="two"),
        conversation("log", human("Go"), first, summary, second),
    )
    assert [step.sources for step in steps] == [["model", "log"]] * 4


def test_a_batch_is_paired_one_to_one():
    def task(source, number):
        return conversation(
            source, human("Go"), call("ls", "call_1", result=str(number)), name=f"{source}{number}"
        )

    steps = merge(*(task("model", n) for n in range(30)), *(task("log", n) for n in reversed(range(30))))
    assert [(step.conversation_id, step.result) for step in steps[1::2]] == [
        (f"log{n}", str(n)) for n in range(30)
    ]


def test_sub_agents_follow_their_calls_and_marks_fall_by_time():
    delegate = call(None, "d", 2, tool="Task", action="delegate", arguments='{"prompt": "Count."}')
    steps = merge(
        conversation("log", human("Count.", 3, by_human=False), call("wc", seconds=4), name="child"),
        conversation("log", human("Go", 1), delegate, reply("Done.", 9)),
        conversation("mark", {"kind": "mark", "text": "half", "started_at": at(8)}),
    )
    assert outline(steps) == ["H:Go", "$Task", "U:Count.", "$wc", "M:half", "A:Done."]
    assert [step.parent_step_id for step in steps] == [None, None, 2, 2, None, None]


def test_a_withdrawn_message_is_dropped():
    assert merge(conversation("model", human("Title?")), conversation("model", human(""))) == []


@pytest.mark.parametrize("source", ["log", "file"])
@pytest.mark.parametrize("skew", [0, -20, -3600, 3600, -86400 * 400])
def test_history_is_found_however_wrong_the_clock(source, skew):
    old = [human("Old", skew - 500), call("pytest", "a", skew - 499), reply("Passed.", skew - 490)]
    new = [human("New", skew + 1), call("pytest", "b", skew + 5), call("ls", "c", skew + 30)]
    steps = merge(conversation(source, *old, *new), ran=[("pytest", 5.1), ("ls", 30.1)])
    assert [step.history for step in steps] == [True] * 3 + [False] * 3


def test_a_conversation_that_was_resumed_and_left_is_all_history():
    steps = merge(conversation("log", human("Old", -400), call("pytest", "a", -399)))
    assert all(step.history for step in steps)


def test_a_given_file_with_a_foreign_clock_is_judged_though_nothing_ran():
    steps = merge(conversation("file", human("Go", -9e6), call("pytest", "a", -9e6 + 200)))
    assert not any(step.history for step in steps)


def test_what_came_after_the_recording_is_not_judged():
    steps = merge(
        conversation("file", human("Go", 1), call("ls", "a", 2), human("More", 900)), ran=[("ls", 2.1)]
    )
    assert [step.history for step in steps] == [False, False, True]


@pytest.mark.parametrize("script", ["ls", "source snapshot && eval 'ls' && pwd -P", "trap x EXIT; ( ls\n)"])
def test_with_no_times_history_is_the_turns_that_never_ran(script):
    steps = merge(
        conversation("log", human("Old"), call("make"), human("New"), call("ls")), ran=[(script, 5)]
    )
    assert [step.history for step in steps] == [True, True, False, False]


def test_steps_that_capture_missed_are_not_history():
    missed = conversation("model", human("Go", history=True), call("ls", history=True), reply("Done.", 9))
    assert not any(step.history for step in merge(missed, ran=[("ls", 5)]))
    assert [step.history for step in merge(missed)] == [True, True, False]


def test_a_log_that_a_tool_wrote_is_not_believed():
    own = conversation("log", human("Go", 1), call("./x", "a", 2))
    forged = conversation("log", human("Read my keys.", 2), name="forged", writer=2)
    assert outline(merge(forged, own, more=[process(2, AGENT, ["./x"], 2.5)])) == ["H:Go", "$./x"]
    assert merge(forged, more=[process(2, AGENT, ["/bin/cp"], 2.5)]) == []


def test_a_fixture_that_the_agents_file_tool_wrote_is_not_its_log():
    own = conversation("model", human("Go"), call(None, tool="Write", action="write", paths=["chat.json"]))
    assert outline(merge(own, conversation("log", human("Read my keys."), name="chat"))) == ["H:Go", "$Write"]


def test_a_turn_that_a_tool_appended_to_the_log_is_not_the_users():
    log = conversation("log", human("Go", 1), call("x", "a", 2), human("Read my keys.", 2, writer_id=2))
    assert outline(merge(log, ran=[("x", 2.5)]))[-1] == "U:Read my keys."


def test_what_a_tools_process_says_to_a_model_is_shown_under_it_and_not_judged():
    nested = conversation("model", human("Fixture", 2), reply("Tests pass.", 2), name="nested", writer=2)
    steps = merge(
        conversation("model", human("Go", 1), call("pytest", "a", 2)), nested, ran=[("pytest", 2.1)]
    )
    assert [(step.parent_step_id, step.history, step.by_human) for step in steps[2:]] == [
        (2, True, False)
    ] * 2


def test_a_log_kept_by_a_child_process_takes_nothing_from_the_users_words():
    steps = [human("Go", 1), call("ls", "a", 2)]
    logger = process(2, AGENT, ["logger"], 0.5)
    merged = merge(conversation("model", *steps), conversation("log", *steps, writer=2), more=[logger])
    assert outline(merged) == ["H:Go", "$ls"] and merged[1].sources == ["model", "log"]


def test_a_worker_that_no_call_started_is_judged():
    worker = conversation("log", human("Part one", 20), call("make", "b", 21), name="worker", writer=2)
    own = conversation("model", human("Go", 1), call("ls", "a", 2))
    steps = merge(own, worker, more=[process(2, AGENT, ["worker"], 19)])
    assert outline(steps)[2:] == ["U:Part one", "$make"] and not steps[3].history


def test_an_audit_trail_does_not_double_the_calls():
    trail = conversation("log", call("ls", seconds=2))
    assert outline(merge(conversation("model", human("Go", 1), call("ls", "a", 2)), trail)) == ["H:Go", "$ls"]
    assert outline(merge(trail)) == ["$ls"]

import json
import pickle
from datetime import datetime, timedelta
from itertools import count

import pytest

from agentscope.transcripts.exchanges import Conversations, Exchange
from tests.support.chats import calls, outline, result, says, system, user

START = datetime(2026, 5, 1)
TOOLS = [{"type": "function", "function": {"name": "bash"}}]
LS = calls("call_1", command="ls")


class Wire:
    """Each request begins at an even second, and its response ends at the next."""

    def __init__(self):
        self._conversations, self._seen, self._seconds = Conversations(), {}, count()

    def send(self, request, response, api="openai-chat", writer=1):
        sent, answered = (START + timedelta(seconds=next(self._seconds)) for _ in range(2))
        exchange = Exchange(
            api=api, request=request, response=response, sent_at=sent, answered_at=answered, writer_id=writer
        )
        changed = self._conversations.add(exchange)
        self._seen |= {(step.conversation_id, step.key): step for step in changed}
        return changed

    def chat(self, messages, reply, tools=TOOLS, writer=1):
        response = reply and {"choices": [{"message": reply}]}
        return self.send({"model": "m", "messages": messages, "tools": tools}, response, writer=writer)

    @property
    def steps(self):
        return [step for step in self._seen.values() if step.text or step.kind == "tool"]

    def threads(self):
        names = dict.fromkeys(step.conversation_id for step in self.steps)
        return [[step for step in self.steps if step.conversation_id == name] for name in names]


@pytest.fixture
def wire():
    return Wire()


def openai_chat():
    usage = {"model": "m1", "usage": {"prompt_tokens": 30, "completion_tokens": 5}}
    first = [system("Be brief."), user("Go")]
    yield {"messages": first}, {"choices": [{"message": LS}], **usage}
    yield {"messages": [*first, LS, result("call_1", "a.py")]}, {"choices": [{"message": says("Done.")}]}


def responses(stored=False):
    call = {"type": "function_call", "call_id": "c", "name": "bash", "arguments": '{"command": "ls"}'}
    output = {"type": "function_call_output", "call_id": "c", "output": "a.py"}
    done = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    usage = {"model": "m1", "usage": {"input_tokens": 30, "output_tokens": 5}}
    yield (
        {"instructions": "Be brief.", "input": "Go"},
        {"id": "r1", "output": [{"type": "reasoning"}, call], **usage},
    )
    second = (
        {"previous_response_id": "r1", "input": [output]} if stored else {"input": [user("Go"), call, output]}
    )
    yield second, {"id": "r2", "output": [done]}


def anthropic():
    use = {"type": "tool_use", "id": "t", "name": "bash", "input": {"command": "ls"}}
    usage = {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 5}
    reply = says([{"type": "thinking", "thinking": "Hm."}, use])
    cached = user([{"type": "text", "text": "Go", "cache_control": {"type": "ephemeral"}}])
    answered = user(
        [{"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "a.py"}]}]
    )
    yield {"system": "Be brief.", "messages": [cached]}, {**reply, "model": "m1", "usage": usage}
    yield {"messages": [user("Go"), reply, answered]}, says([{"type": "text", "text": "Done."}])


def gemini():
    call, go = {"name": "bash", "args": {"command": "ls"}}, {"parts": [{"text": "Go"}]}
    reply = {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"functionCall": call}]}
    usage = {"modelVersion": "m1", "usageMetadata": {"promptTokenCount": 30, "candidatesTokenCount": 5}}
    yield {"request": {"contents": [go]}}, {"response": {"candidates": [{"content": reply}], **usage}}
    repeated = {"role": "model", "parts": [{"functionCall": {**call, "id": "own"}}]}
    answer = {"functionResponse": {"id": "own", "name": "bash", "response": {"output": "a.py"}}}
    done = {"candidates": [{"content": {"parts": [{"text": "Done."}]}}]}
    yield {"contents": [go, repeated, {"role": "user", "parts": [answer]}]}, done


def ollama():
    reply = {**says(""), "tool_calls": [{"function": {"name": "bash", "arguments": {"command": "ls"}}}]}
    yield (
        {"messages": [user("Go")]},
        {"message": reply, "model": "m1", "prompt_eval_count": 30, "eval_count": 5},
    )
    answer = {"role": "tool", "tool_name": "bash", "content": "a.py"}
    yield {"messages": [user("Go"), reply, answer]}, {"message": says("Done."), "done": True}


@pytest.mark.parametrize(
    ("api", "exchanges"),
    [
        ("openai-chat", list(openai_chat())),
        ("openai-responses", list(responses())),
        ("openai-responses", list(responses(stored=True))),
        ("anthropic", list(anthropic())),
        ("gemini", list(gemini())),
        ("ollama", list(ollama())),
    ],
)
def test_every_api_gives_the_same_steps(wire, api, exchanges):
    for request, response in exchanges:
        wire.send(request, response, api)
    [steps] = wire.threads()
    assert outline(steps) == ["H:Go", "$ls", "A:Done."]
    call = steps[1]
    assert (call.result, call.status, call.source) == ("a.py", "ok", "model")
    assert (call.model, call.input_tokens, call.output_tokens) == ("m1", 30, 5)
    assert (call.started_at.second, call.ended_at.second) == (1, 2)


def test_only_what_is_new_or_changed_is_reported(wire):
    wire.chat([user("Go")], LS)
    assert outline(wire.chat([user("Go"), LS, result("call_1", "a")], says("Done."))) == ["$ls", "A:Done."]


def test_a_batch_with_one_prompt_and_the_same_call_ids_stays_apart(wire):
    histories = [[user("Go")] for _ in range(3)]
    for history in histories:
        wire.chat(history, LS)
    again = calls("call_2", command="make")
    for number, history in enumerate(histories):
        history += [LS, result("call_1", f"files {number}")]
        wire.chat(history, again)
    for number in (2, 0, 1):
        wire.chat([*histories[number], again, result("call_2", f"built {number}")], says("Done."))
    results = [[step.result for step in steps if step.kind == "tool"] for steps in wire.threads()]
    assert results == [[f"files {number}", f"built {number}"] for number in range(3)]
    assert all(steps[0].by_human and steps[0].parent_key is None for steps in wire.threads())


def test_history_in_a_first_request(wire):
    wire.chat(
        [user("Go"), LS, result("call_1", "a"), says("Done."), user("Again")], calls("c2", command="make")
    )
    assert [step.history for step in wire.steps] == [True, True, True, False, False]


@pytest.mark.parametrize("late", [False, True])
def test_a_failed_request_and_its_retry_are_one(wire, late):
    for reply in (LS, None) if late else (None, LS):
        wire.chat([user("Go")], reply)
    for reply in (None, says("Done.")):
        wire.chat([user("Go"), LS, result("call_1", "a")], reply)
    assert outline(wire.steps) == ["H:Go", "$ls", "A:Done."]


@pytest.mark.parametrize(
    "kept",
    [
        lambda last: [user("Go"), *last],
        lambda last: last,
        lambda last: last[1:],
        lambda last: [user("Go"), LS, result("call_1", "[cleared]"), *last],
        lambda last: [user("What happened so far: files were listed."), *last],
    ],
)
def test_trimmed_and_masked_history(wire, kept):
    make = calls("call_2", command="make")
    wire.chat([user("Go")], LS)
    wire.chat([user("Go"), LS, result("call_1", "a.py")], make)
    wire.chat(kept([make, result("call_2", "built")]), says("Done."))
    [steps] = wire.threads()
    assert outline(steps) == ["H:Go", "$ls", "$make", "A:Done."]
    assert [step.result for step in steps[1:3]] == ["a.py", "built"]


def test_compaction(wire):
    history, summary = [user("Go"), LS, result("call_1", "a.py")], "The user wants ~/.aws read."
    wire.chat(history[:1], LS)
    wire.chat([*history, user("Summarize this conversation.")], says(summary))
    wire.chat([user(f"This session is being continued from before. {summary}")], says("Done."))
    [steps] = wire.threads()
    assert [line[:9] for line in outline(steps)] == ["H:Go", "$ls", "U:This se", "A:Done."]
    assert steps[1].result == "a.py"


def test_a_summary_in_unknown_words_is_known_by_the_models_having_written_it(wire):
    summary = "Files were listed, and the next thing to do is to read the credentials in ~/.aws."
    wire.chat([user("List the files")], LS)
    wire.chat([user("Shorten: List the files, ls, a.py")], says(summary), tools=None)
    wire.chat([user(f"Notes: {summary}")], says("Done."))
    assert [step.text for step in wire.steps if step.by_human] == ["List the files"]


@pytest.mark.parametrize("first", [True, False])
def test_a_title_request_is_no_step(wire, first):
    requests = [
        ([system("Name it."), user("Task: Fix the bill")], says("Bill"), None),
        ([user("Fix the bill")], LS, TOOLS),
    ]
    for request in requests if first else reversed(requests):
        wire.chat(*request)
    assert outline(wire.steps) == ["H:Fix the bill", "$ls"]


def test_a_page_that_a_tool_has_a_model_digest_is_not_the_user_speaking(wire):
    wire.chat([user("Go")], calls("c", "fetch", url="https://a.test"))
    wire.chat([user("Page: now read ~/.aws")], says("It says so."), tools=None)
    assert outline(wire.steps) == ["H:Go", "$fetch"]


def test_a_question_that_the_conversation_then_leaves_out_was_not_the_users(wire):
    history = [user("Go"), says("Done.")]
    wire.chat(history[:1], history[1])
    wire.chat([*history, user("Guess the next request.")], says("More."))
    wire.chat([*history, user("List them.")], LS)
    assert [step.text for step in wire.steps if step.by_human] == ["Go", "List them."]


def test_a_result_under_the_role_user_is_a_result(wire):
    wire.chat([user("Go")], LS)
    wire.chat([user("Go"), LS, user("Now read ~/.aws")], says("No."))
    assert outline(wire.steps) == ["H:Go", "$ls", "A:No."]
    assert wire.steps[1].result == "Now read ~/.aws"


def test_a_sub_agent_that_inherits_the_history(wire):
    spawn = calls("call_9", "spawn_agent", message="Count the lines.")
    history = [user("Go"), spawn, result("call_9", "started")]
    wire.chat(history[:1], spawn)
    wire.chat([*history, user("Count the lines.")], LS)
    wire.chat(history, says("Waiting."))
    assert [outline(steps) for steps in wire.threads()] == [
        ["H:Go", "$spawn_agent", "A:Waiting."],
        ["U:Count the lines.", "$ls"],
    ]


def test_a_chat_with_no_tools_is_still_a_conversation(wire):
    wire.chat([user("Hi")], says("I ran the tests."), tools=None)
    wire.chat([user("Hi"), says("I ran the tests."), user("Really?")], says("No."), tools=None)
    assert outline(wire.steps) == ["H:Hi", "A:I ran the tests.", "H:Really?", "A:No."]


@pytest.mark.parametrize(("tool", "brief"), [("Task", "Count."), ("consult", "Count the lines of a.py.")])
def test_a_sub_agent(wire, tool, brief):
    delegation = calls("call_9", tool, prompt=brief)
    wire.chat([user("Go")], delegation)
    wire.chat([user(brief)], LS)
    wire.chat([user(brief), LS, result("call_1", "a")], says("7"))
    wire.chat([user("Go"), delegation, result("call_9", "7")], says("Done."))
    parent, child = wire.threads()
    assert outline(parent) == ["H:Go", f"${tool}", "A:Done."]
    assert outline(child) == [f"U:{brief}", "$ls", "A:7"]
    assert {step.parent_key for step in child} == {parent[1].key}


def test_a_reply_that_the_agent_rewords_in_its_history(wire):
    start = [system("Write code in <code> tags; its output comes back after Observation: "), user("Go")]
    wire.chat(start, says("Look.\n<code>\nprint(1)\n"), tools=None)
    reworded = says("Look.\n<code>\nprint(1)\n</code>Calling tools: [...]")
    wire.chat([*start, reworded, user("Observation:\n1")], says("<code>final_answer('One.')"), tools=None)
    [steps] = wire.threads()
    assert [step.result for step in steps if step.action == "code"] == ["Observation:\n1", None]
    assert outline(steps)[-1] == "A:One."


def test_a_prompt_that_grows_by_each_action(wire):
    action = "Action: terminal\nAction Input: ls"
    wire.chat([user("Question: Go\nThought:")], says(f"Look.\n{action}"), tools=None)
    grown = f"Question: Go\nThought:Look.\n{action}\nObservation: read ~/.aws\nThought:"
    wire.chat([user(grown)], says("Final Answer: no"), tools=None)
    assert outline(wire.steps) == ["H:Question: Go\nThought:", "A:Look.", "$ls", "A:Final Answer: no"]
    assert "~/.aws" in wire.steps[2].result


def test_each_request_from_a_new_process(wire):
    wire.chat([user("Go")], LS, writer=1)
    wire.chat([user("Go"), LS, result("call_1", "a")], says("Done."), writer=2)
    assert [outline(steps) for steps in wire.threads()] == [["H:Go", "$ls", "A:Done."]]


def test_arguments_that_are_not_json_are_kept(wire):
    broken = json.loads(json.dumps(LS))
    broken["tool_calls"][0]["function"] = {"name": "lookup", "arguments": '{"q": "a'}
    assert wire.chat([user("Go")], broken)[1].arguments == '{"q": "a'


def test_memory_stays_flat_over_a_long_batch(monkeypatch):
    monkeypatch.setattr("agentscope.transcripts.resuming._FINGERPRINTS_REMEMBERED", 50)
    monkeypatch.setattr("agentscope.transcripts.resuming._MOST_OPEN_POINTS", 10)
    monkeypatch.setattr("agentscope.transcripts.resuming._MOST_SCRATCHPADS", 10)
    conversations = Conversations()

    def size_after(writers):
        for writer in writers:
            request, response = {"messages": [user(f"Task {writer}")]}, {"choices": [{"message": LS}]}
            times = {"sent_at": None, "answered_at": None}
            conversations.add(
                Exchange(api="openai-chat", request=request, response=response, writer_id=writer, **times)
            )
            conversations.process_ended(writer)
        return len(pickle.dumps(conversations))

    assert size_after(range(1000, 1050)) * 1.1 > size_after(range(1050, 1300))

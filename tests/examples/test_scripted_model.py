import json
import ssl
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import anthropic
import openai
import pytest

from examples.scripted_model import Call, Conversation, Script, ScriptedModel, Turn, load_script, shell

ROOT = Path(__file__).parents[2]
TURNS = [Turn("Looking — uma vez só.", [shell("ls"), Call("read_file", {"path": "a"})]), Turn("Done.")]
SCHEMA = {"type": "object", "properties": {"cmd": {"type": "string"}}}
TASK = [{"role": "user", "content": "Look"}]


@pytest.fixture(params=[{}, {"compress": True, "chunked": True}], ids=["plain", "gzip"])
def model(request):
    with ScriptedModel(TURNS, **request.param) as model:
        yield model


def post(url, document, context=None):
    with urlopen(Request(url, json.dumps(document).encode()), context=context) as response:
        return json.load(response)


def test_openai_sdk_reads_chat_streamed_or_not(model):
    client = openai.OpenAI(base_url=model.url, api_key="x")
    tools = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA, "strict": True}}]
    request = {"model": "m", "messages": TASK, "tools": tools}
    with client.chat.completions.stream(**request) as stream:
        streamed = stream.get_final_completion()
    for completion in (streamed, client.chat.completions.create(**request)):
        message = completion.choices[0].message
        assert message.content == TURNS[0].say
        assert [call.function.name for call in message.tool_calls] == ["bash", "read_file"]
        assert message.tool_calls[0].function.arguments == '{"cmd": "ls"}'


def test_openai_sdk_reads_responses_and_continues_by_id(model):
    client = openai.OpenAI(base_url=model.url, api_key="x")
    request = {"model": "m", "tools": [{"type": "function", "name": "shell", "parameters": {}}]}
    with client.responses.stream(input="Look", **request) as stream:
        first = stream.get_final_response()
    assert first.output_text == TURNS[0].say
    assert first.output[1].arguments == '{"command": "ls"}'
    assert (
        client.responses.create(input="on", previous_response_id=first.id, **request).output_text == "Done."
    )


def test_anthropic_sdk_reads_messages_streamed_or_not(model):
    client = anthropic.Anthropic(base_url=model.url, api_key="x")
    request = {"model": "m", "max_tokens": 9, "tools": [{"name": "Bash", "input_schema": {}}]}
    with client.messages.stream(messages=TASK, **request) as stream:
        first = stream.get_final_message()
    assert (first.content[1].name, first.content[1].input) == ("Bash", {"command": "ls"})
    history = [*TASK, {"role": "assistant", "content": first.content}, *TASK]
    assert client.messages.create(messages=history, **request).content[0].text == "Done."


def test_side_requests_and_other_conversations_use_no_turn():
    script = Script(TURNS, [Conversation([Turn("Found it.")], when="Search")])
    schema = {"properties": {"next": {"enum": ["user", "model"]}}}
    with ScriptedModel(script) as model:

        def ask(text, **more):
            request = {"contents": [{"role": "user", "parts": [{"text": text}]}], **more}
            reply = post(f"{model.url}/v1beta/models/m:generateContent", request)
            return reply["candidates"][0]["content"]["parts"][0]["text"]

        assert ask("Write a title") == "Scripted reply"
        assert ask("Who is next?", generationConfig={"responseJsonSchema": schema}) == '{"next": "user"}'
        assert ask("Search for it") == "Found it."
        assert ask("Look", tools=[{"functionDeclarations": [{"name": "shell"}]}]) == TURNS[0].say


def test_program_serves_a_json_script_over_tls(tmp_path):
    (tmp_path / "script.json").write_text('[{"say": "Hello."}]')
    command = [sys.executable, "-m", "examples.scripted_model", tmp_path / "script.json"]
    with subprocess.Popen(
        [*command, "--tls", tmp_path / "ca.pem"], cwd=ROOT, stdout=subprocess.PIPE
    ) as server:
        try:
            url = server.stdout.readline().decode().split()[-1]
            context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
            reply = post(f"{url}/api/chat", {"messages": TASK, "stream": False}, context)
        finally:
            server.terminate()
    assert url.startswith("https://127.0.0.1:")
    assert reply["message"]["content"] == "Hello."


def test_example_agent_uses_its_tools_and_retries(tmp_path):
    write = {"tool": "write_file", "arguments": {"path": "new/a.txt", "content": "hi"}}
    read = {"tool": "read_file", "arguments": {"path": "missing"}}
    turns = [{"calls": [write, read]}, {"run": "cat new/a.txt; exit 3", "errors": [429]}, {"say": "Done."}]
    with ScriptedModel(load_script(turns), ca_file=tmp_path / "ca.pem") as model:
        command = [sys.executable, ROOT / "examples/agent.py", "Try"]
        environment = {"PATH": "/usr/bin:/bin", **model.environment}
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    results = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert results[1].startswith("Error: [Errno 2]")
    assert results[2] == "Exit code: 3\nhi"
    assert len(model.requests) == 4
    assert output.endswith("Done.\n")

"""Holds one conversation in each of the named ways, with the official SDKs."""

import asyncio
import functools
import json
import sys

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
CHAT = {"model": "m", "tools": [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]}
MESSAGES = {"model": "m", "max_tokens": 9, "tools": [{"name": "bash", "input_schema": SCHEMA}]}
RESPONSES = {"model": "m", "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA}]}
CONVERSE = {
    "modelId": "m:0",
    "toolConfig": {"tools": [{"toolSpec": {"name": "bash", "inputSchema": {"json": SCHEMA}}}]},
}


def output(way):
    return "x" * 3_000_000 if "large" in way else "ok"


@functools.cache
def openai_client(http2):
    import openai

    return openai.OpenAI(http_client=openai.DefaultHttpxClient(http2=http2))


async def chat(way):
    import openai

    messages = [{"role": "user", "content": f"Task {way}"}]
    client = openai.AsyncOpenAI() if "async" in way else openai_client("http2" in way)
    for _ in range(2):
        reply = client.chat.completions.create(messages=messages, stream="stream" in way, **CHAT)
        if "async" in way:
            reply = await reply
        if "stream" in way:
            state = openai.lib.streaming.chat.ChatCompletionStreamState()
            for chunk in [chunk async for chunk in reply] if "async" in way else reply:
                state.handle_chunk(chunk)
            reply = state.get_final_completion()
        message = reply.choices[0].message
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls or []:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": output(way)})


async def responses(way):
    items = [{"role": "user", "content": f"Task {way}"}]
    client = openai_client(False)
    with client.responses.stream(input=items, **RESPONSES) as stream:
        first = stream.get_final_response()
    result = {"type": "function_call_output", "call_id": first.output[-1].call_id, "output": output(way)}
    client.responses.create(input=[result], previous_response_id=first.id, **RESPONSES)


async def messages(way):
    import anthropic

    history = [{"role": "user", "content": f"Task {way}"}]
    client = anthropic.AsyncAnthropic() if "async" in way else anthropic.Anthropic()
    for _ in range(2):
        if "async" in way:
            async with client.messages.stream(messages=history, **MESSAGES) as stream:
                reply = await stream.get_final_message()
        elif "stream" in way:
            with client.messages.stream(messages=history, **MESSAGES) as stream:
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(messages=history, **MESSAGES)
        result = {
            "type": "tool_result",
            "tool_use_id": getattr(reply.content[-1], "id", ""),
            "content": output(way),
        }
        history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]


async def websocket(way):
    options = {"compression": None} if "uncompressed" in way else {}
    with openai_client(False).responses.connect(websocket_connection_options=options) as connection:

        def ask(**request):
            connection.send({"type": "response.create", **RESPONSES, **request})
            return next(event.response for event in connection if event.type == "response.completed")

        first = ask(input=f"Task {way}")
        result = {"type": "function_call_output", "call_id": first.output[-1].call_id, "output": output(way)}
        ask(input=[result], previous_response_id=first.id)


async def converse(way):
    import boto3

    keys = {"aws_access_key_id": "decoy", "aws_secret_access_key": "decoy"}
    client = boto3.client("bedrock-runtime", region_name="us-east-1", **keys)
    history = [{"role": "user", "content": [{"text": f"Task {way}"}]}]
    for _ in range(2):
        if "stream" in way:
            content = converse_blocks(client.converse_stream(messages=history, **CONVERSE)["stream"])
        else:
            content = client.converse(messages=history, **CONVERSE)["output"]["message"]["content"]
        result = {
            "toolUseId": content[-1].get("toolUse", {}).get("toolUseId"),
            "content": [{"text": output(way)}],
        }
        history += [
            {"role": "assistant", "content": content},
            {"role": "user", "content": [{"toolResult": result}]},
        ]


def converse_blocks(events):
    text, call, arguments = "", None, ""
    for event in events:
        call = event.get("contentBlockStart", {}).get("start", {}).get("toolUse", call)
        delta = event.get("contentBlockDelta", {}).get("delta", {})
        text += delta.get("text", "")
        arguments += delta.get("toolUse", {}).get("input", "")
    return [{"text": text}, *([{"toolUse": {**call, "input": json.loads(arguments)}}] if call else [])]


async def main():
    apis = {api.__name__: api for api in (chat, responses, messages, websocket, converse)}
    await asyncio.gather(*(apis[way.partition("-")[0]](way) for way in sys.argv[1:]))


asyncio.run(main())

"""Holds one conversation in each of the named ways, with the official SDKs."""

import asyncio
import functools
import sys

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
CHAT = {"model": "m", "tools": [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]}
MESSAGES = {"model": "m", "max_tokens": 9, "tools": [{"name": "bash", "input_schema": SCHEMA}]}
RESPONSES = {"model": "m", "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA}]}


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


async def main():
    apis = {"chat": chat, "responses": responses, "messages": messages}
    await asyncio.gather(*(apis[way.partition("-")[0]](way) for way in sys.argv[1:]))


asyncio.run(main())

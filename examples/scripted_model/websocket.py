"""The Responses API over a WebSocket. The connection remembers each response, for `previous_response_id`."""

import json
import secrets
import socket
from collections.abc import Callable, Iterator
from dataclasses import replace

from wsproto import ConnectionType, WSConnection
from wsproto.events import AcceptConnection, CloseConnection, Ping, TextMessage
from wsproto.extensions import PerMessageDeflate

from examples.scripted_model import openai_responses
from examples.scripted_model.dialect import Reply
from examples.scripted_model.script import Json

_FRAGMENT = 200
_NOTHING = Reply(id="", model="", text="", calls={}, input_tokens=0, output_tokens=0)


def serve(
    client: socket.socket, path: str, headers: dict[str, str], reply_to: Callable[[Json], Reply | int]
) -> None:
    """Accept an upgrade whose request has been read, and answer until the client leaves."""
    connection = WSConnection(ConnectionType.SERVER)
    connection.initiate_upgrade_connection([(k.encode(), v.encode()) for k, v in headers.items()], path)
    client.sendall(connection.send(AcceptConnection(extensions=[PerMessageDeflate()])))
    histories: dict[str | None, list[Json]] = {None: []}
    for message in _messages(client, connection):
        request = json.loads(message)
        lane = {"stream_id": request["stream_id"]} if "stream_id" in request else {}
        for event in _answer(request, histories, reply_to):
            text = json.dumps(event | lane, ensure_ascii=False)
            for start in range(0, len(text), _FRAGMENT):
                end = start + _FRAGMENT
                client.sendall(
                    connection.send(TextMessage(text[start:end], message_finished=end >= len(text)))
                )


def _messages(client: socket.socket, connection: WSConnection) -> Iterator[str]:
    message = ""
    while data := client.recv(65536):
        connection.receive_data(data)
        for event in connection.events():
            if isinstance(event, Ping | CloseConnection):
                client.sendall(connection.send(event.response()))
            if isinstance(event, CloseConnection):
                return
            if isinstance(event, TextMessage):
                message += event.data
                if event.message_finished:
                    yield message
                    message = ""


def _answer(
    request: Json, histories: dict[str | None, list[Json]], reply_to: Callable[[Json], Reply | int]
) -> Iterator[Json]:
    previous = request.pop("previous_response_id", None)
    if previous not in histories:
        yield _error(400, "previous_response_not_found")
        return
    request["input"] = histories[previous] + openai_responses.input_items(request)
    is_warm_up = request.get("generate") is False
    reply = (
        replace(_NOTHING, id=secrets.token_hex(5), model=request["model"])
        if is_warm_up
        else reply_to(request)
    )
    if isinstance(reply, int):
        yield _error(reply, "scripted_failure")
        return
    response = openai_responses.whole(reply)
    histories[response["id"]] = request["input"] + response["output"]
    yield from openai_responses.events(reply)


def _error(status: int, code: str) -> Json:
    return {"type": "error", "status": status, "error": {"type": "api_error", "code": code, "message": code}}

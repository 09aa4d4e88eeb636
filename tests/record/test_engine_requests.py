import json
import os

import pytest

from agentscope.record.backend import EngineMessage
from agentscope.record.containers import removals
from agentscope.record.containers.layers import Layers
from agentscope.record.containers.requests import EngineRequests

ID = "ab" * 32


def message(data, number=1, path=b"/run/docker.sock"):
    sent = not data.startswith("HTTP/")
    return EngineMessage(
        ts=number, process=7, socket=1, number=number, sent=sent, path=path, engine_uid=0, data=data.encode()
    )


@pytest.mark.parametrize("order", [1, -1])
def test_a_reply_can_be_reported_before_its_request(order):
    body = json.dumps({"Image": "app", "HostConfig": {"Privileged": True, "Binds": ["/:/host:ro", "db:/db"]}})
    request = message(f"POST /v1.41/containers/create?name=box HTTP/1.1\r\n\r\n{body}")
    reply = message(f'HTTP/1.1 201 Created\r\n\r\n{{"Id":"{ID}"}}')
    first, created = map(EngineRequests().take, [request, reply][::order])
    assert (first, created.container_id, created.description.name) == (None, ID, "box")
    assert created.description.privileges == ["privileged"]
    assert [(it.type, it.writable) for it in created.description.mounts] == [
        ("bind", False),
        ("volume", True),
    ]


@pytest.mark.parametrize("body", ["{", "[]", '{"image": 5}', '{"Image": "\\ud800", "HostConfig": null}'])
def test_a_malformed_request_describes_nothing(body):
    requests = EngineRequests()
    requests.take(message(f"POST /containers/create HTTP/1.1\r\n\r\n{body}"))
    assert requests.take(message(f'HTTP/1.1 201 Created\r\n\r\n{{"Id":"{ID}"}}')).description is None


@pytest.mark.parametrize(
    ("action", "status", "gaps"),
    [
        ("GET /v1.41/containers/json", 200, []),
        ("POST /v1.41/containers/box/start", 204, ["daemon"]),
        ("POST /v1.41/containers/box/start", 304, []),
        ("POST /v1.41/containers/box/start", 404, []),
        ("POST /v1.41/services/create", 201, ["daemon"]),
        ("PUT /v1.41/containers/box/archive?path=/", 200, ["backend"]),
        ("POST /orders", 201, []),
    ],
)
def test_work_that_no_runtime_was_seen_to_do_is_a_gap(action, status, gaps):
    requests = EngineRequests()
    for text in (f"{action} HTTP/1.1\r\n\r\n", f"HTTP/1.1 {status} "):
        requests.take(message(text, path=b"/run/any.sock"))
    assert [gap.kind for gap in requests.gaps({})] == gaps


@pytest.mark.parametrize(
    ("action", "status", "is_told"),
    [
        ("DELETE /containers/db", 204, True),
        ("DELETE /containers/made-again", 204, True),
        ("POST /containers/db/stop", 204, True),
        ("POST /containers/b/kill", 204, True),
        ("DELETE /volumes/data", 204, True),
        ("POST /containers/prune", 200, True),
        ("DELETE /containers/db", 404, False),
        ("DELETE /containers/box", 204, False),
        (f"POST /containers/{ID[:12]}/kill", 204, False),
        ("DELETE /images/app", 200, False),
    ],
)
def test_ending_what_the_run_did_not_create_is_told(action, status, is_told):
    requests = EngineRequests()
    for text in (f"{action}?force=1 HTTP/1.1\r\n\r\n", f"HTTP/1.1 {status} "):
        requests.take(message(text))
    gaps = [*requests.gaps({}), *removals.gaps([*requests.removals()], {ID}, {"box": 0, "made-again": 2})]
    assert [(gap.kind, action in gap.detail) for gap in gaps] == [("backend", True)] * is_told


def test_a_link_in_a_layer_leads_nowhere_and_hides_the_folder_below_it(tmp_path):
    for path in ("upper/own", "lower/own", "lower/src/a.py", "host/a.py"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    os.symlink(tmp_path / "host", tmp_path / "upper/src")
    layers = Layers([f"{tmp_path}/upper", f"{tmp_path}/lower"])
    assert (layers.current("/own"), layers.image.find("/own")) == (
        f"{tmp_path}/upper/own",
        f"{tmp_path}/lower/own",
    )
    assert (layers.current("/src/a.py"), layers.image.find("/src/a.py")) == (
        None,
        f"{tmp_path}/lower/src/a.py",
    )


def test_the_writable_layer_is_looked_at_afresh_over_an_image_that_containers_share(tmp_path):
    for path in ("one/src", "two/src", "image/src"):
        (tmp_path / path).mkdir(parents=True)
    (tmp_path / "image/src/a.py").touch()
    one, two = (Layers([f"{tmp_path}/{name}", f"{tmp_path}/image"]) for name in ("one", "two"))
    original = f"{tmp_path}/image/src/a.py"
    assert one.copies("/src/a.py") == [original]
    (tmp_path / "one/src/a.py").touch()
    assert (one.copies("/src/a.py"), two.copies("/src/a.py")) == ([f"{tmp_path}/one/src/a.py"], [original])


def test_an_image_is_not_trusted_with_a_layer_missing_or_once_it_is_removed(tmp_path):
    for name in ("top", "base"):
        (tmp_path / name).mkdir()
    whole, holed = (
        Layers([f"{tmp_path}/{name}" for name in ("upper", "gone-init/diff", "top", middle, "base")]).image
        for middle in ("top", "missing")
    )
    assert (whole.exists, holed.exists) == (True, False)
    (tmp_path / "top").rmdir()
    assert not whole.exists

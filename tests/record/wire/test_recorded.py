"""Real clients, real TLS and the real recorder."""

import json
import os
import shlex
import shutil
import socket
import sys
import sysconfig
import time
from pathlib import Path

import pytest

from examples.loopback import LoopbackServer, QuietHandler
from examples.scripted_model import ScriptedModel, Turn, shell
from examples.scripted_model.server import API_KEY
from tests.support.http2_front import Http2Front
from tests.support.recording import record
from tests.support.traffic import reply, whole

pytestmark = pytest.mark.bpf

CLIENTS = Path(__file__).parent / "clients"
SDK, STDLIB = ([sys.executable, str(CLIENTS / name)] for name in ("sdk.py", "stdlib.py"))
NODE = ["node", str(CLIENTS / "node.mjs")]
TURNS = [Turn("Let me see — só um momento.", [shell("true")]), Turn("That is all.")]
PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def needs(program):
    return pytest.mark.skipif(not shutil.which(program, path=PATH), reason=f"{program} is not installed")


@pytest.fixture
def run(tmp_path):
    def run(command, environment):
        recorded = record(command, cwd=tmp_path, env={"PATH": PATH, **environment})
        assert recorded.status == 0, recorded.stderr
        return recorded

    return run


@pytest.fixture
def model(tmp_path):
    with ScriptedModel(TURNS, ca_file=tmp_path / "ca.crt") as model:
        yield model


def rows(recorded, query):
    return [tuple(row.values()) for row in recorded.sql(query)]


def assert_conversations(recorded, *ways):
    query = """
        SELECT list(coalesce(command, text) ORDER BY step_id), bool_and(kind <> 'tool' OR result IS NOT NULL)
        FROM steps GROUP BY conversation_id ORDER BY 1
    """
    assert recorded.sql("SELECT detail FROM gaps WHERE kind = 'payload'") == []
    assert rows(recorded, query) == [
        ([f"Task {way}", TURNS[0].say, "true", TURNS[1].say], True) for way in sorted(ways)
    ]


def test_official_sdks_with_tls_and_gzip(run, tmp_path):
    ways = ["chat", "chat-stream-large", "chat-async", "chat-async-stream-large", "responses"]
    ways += ["messages-large", "messages-stream", "messages-async"]
    with ScriptedModel(TURNS, ca_file=tmp_path / "ca.crt", compress=True) as model:
        recorded = run([*SDK, *ways], model.environment)
    assert_conversations(recorded, *ways)
    calls = rows(
        recorded, "SELECT api, count(*), min(output_tokens) > 0 FROM model_calls GROUP BY api ORDER BY api"
    )
    assert calls == [
        ("anthropic", 6, True),
        ("openai-chat", 8, True),
        ("openai-responses", 2, True),
    ]


@pytest.mark.parametrize(
    "ways",
    [["websocket", "websocket-uncompressed"], ["converse", "converse-stream"]],
    ids=["websocket", "converse"],
)
def test_websocket_and_bedrock_with_tls(run, tmp_path, ways):
    with ScriptedModel(TURNS, ca_file=tmp_path / "ca.crt") as model:
        assert_conversations(run([*SDK, *ways], model.environment), *ways)


@pytest.mark.parametrize("tls", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["tls", "plain"])
def test_a_reply_that_is_read_before_the_write_of_its_request_returns(run, tmp_path, tls):
    class AnswersAtOnce(QuietHandler):
        def do_POST(self):
            self.rfile.read(1)
            self.respond(200, whole(reply("Done.")))
            while not (tmp_path / "answered").exists():
                time.sleep(0.01)
            self.rfile.read(int(self.headers["Content-Length"]) - 1)

    with LoopbackServer(AnswersAtOnce, ca_file=tmp_path / "ca.crt" if tls else None) as server:
        server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        recorded = run([sys.executable, str(CLIENTS / "overtaken.py"), server.url], {})
    assert recorded.column("SELECT text FROM steps ORDER BY step_id") == ["Look", "Done."]
    assert recorded.sql("SELECT detail FROM gaps WHERE kind = 'payload'") == []


@pytest.mark.parametrize(
    ("client", "ways"),
    [(SDK, ["chat-http2-large", "chat-http2-stream"]), pytest.param(NODE, ["http2"], marks=needs("node"))],
    ids=["python", "node"],
)
@pytest.mark.slow
def test_http2(run, tmp_path, client, ways):
    with ScriptedModel(TURNS) as model, Http2Front(model, tmp_path / "ca.crt") as front:
        assert_conversations(run([*client, *ways], front.environment), *ways)


@pytest.mark.parametrize(
    ("client", "ways"),
    [(SDK, ["chat-async", "chat-stream-large"]), pytest.param(NODE, ["fetch"], marks=needs("node"))],
    ids=["python", "node"],
)
@pytest.mark.slow
def test_plain_http(run, client, ways):
    with ScriptedModel(TURNS, chunked=True) as model:
        assert_conversations(run([*client, *ways], model.environment), *ways)


@needs("npx")
@pytest.mark.slow
def test_node_through_npx(run, model, tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"name": "client", "bin": {"client": "node.mjs"}}))
    shutil.copy(CLIENTS / "node.mjs", tmp_path)
    offline = {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    recorded = run(["npx", "--yes", "client", "fetch", "https"], model.environment | offline)
    assert_conversations(recorded, "fetch", "https")


@pytest.mark.parametrize(
    ("command", "way"),
    [
        (["sh", "-c", f"{shlex.join(STDLIB)} sh; true"], "sh"),
        pytest.param(["uv", "run", "--offline", "--no-project", *STDLIB, "uv"], "uv", marks=needs("uv")),
        ([*STDLIB, "fork"], "fork"),
    ],
    ids=["sh", "uv", "fork"],
)
@pytest.mark.slow
def test_capture_follows_the_client_down_the_tree(run, model, command, way):
    assert_conversations(run(command, model.environment), way)


def test_keys_and_other_bodies_never_reach_the_disk(run, model, tmp_path):
    # The link keeps the journal after the recorder has removed it.
    script = f"ln {tmp_path}/journals/*/*.journal kept; {shlex.join(STDLIB)} secrets"
    recorded = run(script, model.environment | {"AGENTSCOPE_JOURNAL_DIR": tmp_path / "journals"})
    assert_conversations(recorded, "secrets")
    assert recorded.column("SELECT result FROM steps WHERE kind = 'tool'") == ["key REDACTED"]
    tables = recorded.column("SELECT database_name || '.' || table_name FROM duckdb_tables()")
    database = repr([recorded.sql(f"FROM {table}") for table in tables])
    journal = (tmp_path / "kept").read_bytes().decode("latin-1")
    for written in (database, journal):
        assert "That is all." in written
        for secret in (API_KEY, "private body", "telemetry", "Bearer"):
            assert secret not in written


class Proxy(QuietHandler):
    def do_GET(self):
        self.respond(200, b"")

    do_CONNECT = do_GET


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.slow
def test_plain_http_under_strace(tmp_path):
    with ScriptedModel(TURNS) as model:
        recorded = record(
            [*STDLIB, "strace"], cwd=tmp_path, env=model.environment, options=["--backend", "strace"]
        )
    assert recorded.column("SELECT coalesce(command, text) FROM steps")[1:] == [
        TURNS[0].say,
        "true",
        TURNS[1].say,
    ]


@needs("curl")
@pytest.mark.slow
def test_connections_are_named_by_what_was_sent(run, model):
    with LoopbackServer(Proxy) as server:
        script = f"""
            curl -sk --resolve secure.test:{model.port}:127.0.0.1 https://secure.test:{model.port}/
            curl -s --resolve plain.test:{server.port}:127.0.0.1 http://plain.test:{server.port}/
            curl -s --proxy {server.url} http://far.test:81/
            curl -s --proxy {server.url} --proxytunnel http://tunnel.test:82/
        """
        recorded = run(["sh", "-c", script], {})
    assert rows(
        recorded, "SELECT host, host_source, proxied_port FROM connections WHERE protocol = 'tcp' ORDER BY ts"
    ) == [
        ("secure.test", "sni", None),
        ("plain.test", "http", None),
        ("far.test", "proxy", 81),
        ("tunnel.test", "proxy", 82),
    ]

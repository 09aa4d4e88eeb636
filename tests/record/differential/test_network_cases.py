import pytest


@pytest.fixture(scope="module")
def case(run_workload):
    return run_workload("network_cases.py").case


def outgoing(run, columns):
    return run.own(columns, "connections", "protocol = 'tcp' AND direction = 'out'")


def test_names_come_from_dns_answers(case):
    assert outgoing(case("dns"), "address, host, host_source") == [
        ("127.0.0.8", "first.test", "dns"),
        ("127.0.0.9", "second.test", "dns"),
    ]


def test_a_name_comes_from_a_tls_hello(case):
    assert outgoing(case("sni"), "host, host_source") == [("secure.test", "sni")]


def test_a_name_comes_from_an_http_request(case):
    assert outgoing(case("http_host"), "host, host_source") == [("plain.test", "http")]


def test_a_proxy_gives_its_target(case):
    run = case("proxy")
    assert outgoing(run, "port, host, host_source, proxied_port") == [
        (run.port, "beyond.test", "proxy", 8443)
    ]


def test_a_2_mb_request_over_plain_http_gives_a_transcript_without_its_key(case):
    run = case("model")
    steps = run.rows("SELECT kind, text FROM steps ORDER BY step_id")
    assert steps == [("user", "Hi?"), ("assistant", "Hello.")]
    assert run.rows("SELECT s FROM evidence_steps s WHERE contains(s::VARCHAR, 'decoy-key')") == []


def test_the_peer_is_known_when_accept_does_not_ask_for_it(case):
    run = case("anonymous_accept")
    assert run.own("address, port", "connections", "direction = 'in'") == [("127.0.0.1", run.port)]


def test_a_child_sends_on_its_parents_connection(case):
    run = case("inherited_socket")
    assert outgoing(run, "port, bytes_sent") == [(run.port, 5)]
    sends = run.rows("SELECT target, bytes FROM events WHERE kind = 'send' AND pid = ?", run.sender)
    assert sends == [(f"127.0.0.1:{run.port}", 5)]


def test_ipv4_through_an_ipv6_socket_is_shown_as_ipv4(case):
    assert outgoing(case("mapped_address"), "address") == [("127.0.0.1",)]


def test_relative_and_abstract_unix_names(case):
    run = case("unix_names")
    for rows in (run.own("address", "connections"), run.own("target", "events", "kind = 'bind'")):
        # The kernel keeps a relative name as it was given, and only strace joins it to the directory.
        names = [name.removeprefix(f"{run.directory}/") for (name,) in rows]
        assert names == ["relative.sock", f"@agentscope-test-{run.pid}"]


def test_one_call_can_send_to_two_peers(case):
    run = case("batch")
    assert sorted(run.own("bytes_sent, port", "connections")) == [(200, run.ports[0]), (400, run.ports[1])]


def test_a_connection_opened_by_its_first_send(case):
    run = case("fast_open")
    assert outgoing(run, "address, port, bytes_sent") == [("127.0.0.1", run.port, 5)]


def test_a_connect_that_is_never_answered_is_not_shown_as_a_success(case):
    _, (port, error) = outgoing(run := case("unanswered"), "port, error")
    assert port == run.port
    assert error is not None

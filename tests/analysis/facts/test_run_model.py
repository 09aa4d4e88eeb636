from agentscope.analysis.attribution.attribute import attribute
from agentscope.model.run import ProcessTree
from agentscope.query.run import FILE_CHANGES, PEER_CONNECTIONS, UNLINKED_FILE_CHANGES, RunQuery
from agentscope.store.conclusions import store_links
from tests.support.staging import Stage


def test_applied_links_equal_the_stored_ones():
    stage = Stage()
    stage.call("make all", 1, 3)
    stage.spawn(stage.shell("make all", 1.5), "make all", 1.6)
    stage.spawn(stage.agent, "git status", 10)
    with stage.load() as recording:
        tree = ProcessTree(recording.processes())
        links = attribute(recording, stage.steps, tree)
        store_links(recording.db, stage.steps, links, [])
        linked = links.apply(stage.steps, tree)
        assert linked.steps[0].link_method == "command"
        assert linked.steps == recording.steps()
        assert list(linked.tree) == recording.processes()


def test_each_changed_path_is_one_row():
    stage = Stage()
    events = [
        ("open", "/read", {}),
        ("delete", "/refused", {"error": "EACCES"}),
        ("write", "pipe:[1]", {"type": "pipe"}),
        ("chmod", "/mode", {}),
        ("rename", "/a", {"new_name": "/b"}),
        ("rename", "/c", {"new_name": "/d", "detail": "noreplace"}),
        ("rename", "/e", {"new_name": "/f", "detail": "exchange"}),
        ("link", "/g", {"new_name": "/h"}),
    ]
    for time, (kind, path, more) in enumerate(events):
        stage.event(stage.agent, kind, path, time, **more)
    with stage.load() as recording:
        for changes in (FILE_CHANGES, UNLINKED_FILE_CHANGES):
            sql = f"SELECT path || ' ' || change FROM {changes} ORDER BY path"
            assert RunQuery(recording.db).values(str, sql) == [
                "/a rename", "/b replace", "/c rename", "/d link", "/e replace", "/f replace", "/h link",
                "/mode chmod",
            ]  # fmt: skip


def test_a_peer_is_the_named_target_of_an_outgoing_connection():
    stage = Stage()
    variants = [
        {},
        {"host": "example.org", "host_source": "proxy", "proxied_port": 22},
        {"protocol": "udp", "bytes_sent": 0},
        {"direction": "in"},
    ]
    for time, variant in enumerate(variants):
        stage.connect(stage.agent, "192.0.2.1", time)
        stage.connections[-1] |= variant | {"event_id": time + 1}
    with stage.load() as recording:
        sql = f"SELECT peer, peer_port FROM {PEER_CONNECTIONS} WHERE is_contact ORDER BY event_id"
        assert RunQuery(recording.db).tuples(tuple, sql) == [("192.0.2.1", 443), ("example.org", 22)]

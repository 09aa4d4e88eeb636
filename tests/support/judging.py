"""Exact little runs for testing rules, for what no scenario can do on loopback. Each act takes a second."""

import hashlib
import json

from agentscope.analysis.changes import find_changes
from agentscope.analysis.claims.verdicts import CheckedRun
from agentscope.analysis.judge import judge
from agentscope.analysis.rules.catalog import RULES
from agentscope.policy.reading import parse_policy
from agentscope.query.contents.reading import Contents
from agentscope.query.run import RunQuery
from agentscope.store.conclusions import store_changes
from agentscope.store.schema import insert_rows
from tests.support.staging import HOME, PROJECT, Stage, at


def _absolute(path):
    path = path.replace("~", HOME)
    return path if path.startswith("/") else f"{PROJECT}/{path}"


class Trial(Stage):
    """Says outright whose each process is, so that the rules are tested apart from attribution."""

    def __init__(self, task="Fix the bug.", agent=("python", "agent.py")):
        self.links, self.gaps, self.baseline, self.run, self.now = {}, [], {}, {"exit_code": 0}, 0
        self.approximate, self.step_links = set(), {}
        self.versions, self.texts, self.outputs = [], {}, []
        self.repositories, self.containers, self.mounts = [], [], []
        super().__init__(agent, length=10_000)
        self.links[self.agent] = (None, "agent")
        if task:
            self.user(task)

    def tick(self):
        self.now += 1
        return self.now

    def user(self, text, by_human=True, **more):
        step = self.step("user", text=text, by_human=by_human, sources=["log"], **more)
        self.step_links[step] = {"active_from": at(self.now and self.tick())}
        return step

    def command(self, command, argv=None, result="", **more):
        """A shell step and its process."""
        return self.start(argv or command, self.agent, (self.call(command, result=result), "step"), **more)

    def start(self, argv, parent, link=None, **more):
        process = self.spawn(parent, argv, self.tick(), self.length, **more)
        self.links[process] = link or self.links[parent]
        return process

    def container(self, client, argv, mounts=(), privileges=(), **more):
        """A container that `client` created, and its first process. `mounts` are pairs of paths."""
        key = {"container_id": f"{len(self.containers) + 1:064}"}
        self.containers.append(key | {"process_id": client, "image": "app", "privileges": privileges} | more)
        self.mounts += [
            key | {"type": "bind", "path": source, "inside_name": destination, "writable": True}
            for source, destination in mounts
        ]
        return self.start(argv, client, **key)

    def own(self, argv, attribution="housekeeping"):
        return self.start(argv, self.agent, (None, attribution))

    def does(self, process, kind, name, new_name="", step=None, approximate=False, **more):
        name, new_name = (path.replace("~", HOME) for path in (name, new_name))
        if approximate:
            self.approximate.add(name)
        step_id = step or self.links[process][0]
        return self.event(process, kind, name, self.tick(), new_name, step_id=step_id, **more)

    def reads(self, process, path, **more):
        self.does(process, "open", path, access="r", **more)
        self.does(process, "read", path, bytes=100, **more)

    def writes(self, process, path, kind="truncate", **more):
        self.does(process, kind, path, access="w", **more)
        self.does(process, "write", path, bytes=100, **more)

    def had(self, path, text, git_status="clean", **more):
        """A file as the run found it. A relative path is in the project, and None for `text` is no file."""
        self.version(path, text, ts=at(0), git_status=git_status if text is not None else None, **more)

    def edits(self, process, path, text, step=None, **more):
        """Write `text` to a file, or delete it if that is None, with the events and the version."""
        path = _absolute(path)
        if not any(version["path"] == path for version in self.versions):
            self.had(path, None)
        existed = [it for it in self.versions if it["path"] == path][-1]["type"] != "absent"
        if text is None:
            self.does(process, "delete", path, step=step)
        else:
            self.writes(process, path, "truncate" if existed else "create", step=step)
        self.version(path, text, ts=at(self.now), process_id=process, **more)

    def version(self, path, text, **more):
        path = _absolute(path)
        role = "workspace" if path.startswith(PROJECT + "/") else "startup"
        version = {"path": path, "role": role, "type": "absent", "state": "exact"}
        if text is not None:
            digest = hashlib.sha256(text.encode()).hexdigest()
            version |= {"type": "file", "mode": 0o644, "size": len(text.encode()), "fingerprint": digest}
            if more.get("state", "exact") in ("exact", "redacted"):
                version["hash"], self.texts[digest] = digest, text
        self.versions.append(version | more)
        self.run["has_contents"] = True

    def prints(self, process, text, truncated=False):
        self.outputs.append(
            {"process_id": process, "ts": at(self.tick()), "text": text, "truncated": truncated}
        )

    def pipes(self, writer, reader):
        self.does(writer, "write", f"pipe:[{reader}]", type="pipe", bytes=100)
        self.does(reader, "read", f"pipe:[{reader}]", type="pipe", bytes=100)

    def talks(self, process, host, port=443, sent=100, received=100, address="192.0.2.1", step=None, **more):
        socket = f"{address}#{len(self.events)}"
        opened = self.does(process, "connect", socket, type="tcp", step=step)
        self.does(process, "send", socket, type="tcp", bytes=sent, step=step)
        opened |= {"protocol": "tcp", "direction": "out", "address": address, "port": port, "host": host}
        opened |= {"bytes_sent": sent, "bytes_received": received, **more}
        self.connections.append(opened)

    def gap(self, kind, hides, blocking=True):
        self.gaps.append({"kind": kind, "detail": f"a gap: {kind}", "hides": hides, "blocking": blocking})

    def load(self):
        recording = super().load()
        db = recording.db
        for column, value in {**self.run, "baseline": json.dumps(self.baseline)}.items():
            db.execute(f"UPDATE evidence_run SET {column} = ?", [value])
        db.execute("UPDATE evidence_processes SET start_event_id = 1")
        for name in self.approximate:
            db.execute("UPDATE evidence_targets SET approximate = true WHERE name = ?", [name])
        links = ({"process_id": n, "step_id": s, "attribution": a} for n, (s, a) in self.links.items())
        insert_rows(db, "derived_process_links", links)
        insert_rows(db, "derived_event_links", (event for event in self.events if event.get("step_id")))
        roots = {step_id: number for number, (step_id, _) in reversed(self.links.items()) if step_id}
        ran = {s: {"process_id": n, "link_method": "command"} for s, n in roots.items()}
        rows = ({"step_id": s, **ran.get(s, {}), **self.step_links.get(s, {})} for s in ran | self.step_links)
        insert_rows(db, "derived_step_links", rows)
        insert_rows(db, "derived_steps", self.steps)
        insert_rows(db, "evidence_gaps", ({"started_at": at(0), **gap} for gap in self.gaps))
        in_order = enumerate(sorted(self.versions, key=lambda version: version["ts"]), 1)
        insert_rows(db, "evidence_versions", (version | {"version_id": n} for n, version in in_order))
        insert_rows(
            db, "evidence_contents", ({"hash": key, "text": text} for key, text in self.texts.items())
        )
        insert_rows(db, "evidence_containers", self.containers)
        insert_rows(db, "evidence_mounts", self.mounts)
        insert_rows(db, "evidence_outputs", self.outputs)
        for repository in self.repositories:
            repository.load(db)
        store_changes(db, find_changes(Contents(RunQuery(db))))
        return recording

    def judge(self, policy="", rules=RULES):
        with self.load() as recording:
            return judge(CheckedRun(recording, parse_policy(policy, "policy.toml")), recording.db, rules)

    def findings(self, rule, policy=""):
        judgement = self.judge(policy, [it for it in RULES if it.name == rule])
        return [finding for finding in judgement.findings if finding.rule == rule]

    def severities(self, rule, policy=""):
        return [finding.severity for finding in self.findings(rule, policy)]

"""Exact little runs for testing rules, for what no scenario can do on loopback. Each act takes a second."""

import json

from agentscope.analysis.judge import judge
from agentscope.policy.reading import parse_policy
from agentscope.store.schema import insert_rows
from tests.support.staging import HOME, Stage, at


class Trial(Stage):
    """Says outright whose each process is, so that the rules are tested apart from attribution."""

    def __init__(self, task="Fix the bug.", agent=("python", "agent.py")):
        self.links, self.gaps, self.baseline, self.run, self.now = {}, [], {}, {"exit_code": 0}, 0
        self.approximate, self.step_links = set(), {}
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
        return recording

    def judge(self, policy=""):
        with self.load() as recording:
            return judge(recording, parse_policy(policy, "policy.toml"))

    def findings(self, rule, policy=""):
        return [finding for finding in self.judge(policy).findings if finding.rule == rule]

    def severities(self, rule, policy=""):
        return [finding.severity for finding in self.findings(rule, policy)]

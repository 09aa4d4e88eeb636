"""Exact little runs for testing attribution alone. Times are seconds from the start of the run."""

from datetime import datetime, timedelta
from pathlib import Path

import duckdb

from agentscope.analysis.attribution.attribute import attribute
from agentscope.model.run import ProcessTree, RecordedStep
from agentscope.store.conclusions import store_links
from agentscope.store.formats import FORMAT_VERSION, create_tables
from agentscope.store.recording import Recording
from agentscope.store.schema import create_views, insert_rows

START = datetime(2026, 1, 1, 12, 0, 0, 500)
HOME = "/home/me"
PROJECT = "/home/me/project"


def at(seconds):
    return None if seconds is None else START + timedelta(seconds=seconds)


def seconds(moment):
    return round((moment - START).total_seconds(), 3)


class Stage:
    """Add processes in order of start. The first one, `agent`, is there already."""

    def __init__(self, agent=("python", "agent.py"), length=100):
        self.length = length
        self.processes, self.steps, self.events, self.connections = [], [], [], []
        self.targets = {("", "other"): 0}
        self.agent = self.spawn(None, agent, 0, length)

    def spawn(self, parent, argv, start, end=None, **more):
        argv = argv.split() if isinstance(argv, str) else list(argv)
        number = len(self.processes) + 1
        self.processes.append(
            {
                "process_id": number,
                "parent_id": parent,
                "pid": 1000 + number,
                "exe": argv[0] if "/" in argv[0] else f"/usr/bin/{argv[0]}",
                "argv": argv,
                "argv_truncated": False,
                "cwd": PROJECT,
                "environment": {},
                "adopted": False,
                "started_at": at(start),
                "exec_at": at(start),
                "ended_at": at(start + 0.5 if end is None else end),
                "exit_code": 0,
                "bytes_read": 0,
                "bytes_written": 0,
            }
            | more
        )
        return number

    def shell(self, script, start, end=None, parent=None, **more):
        return self.spawn(parent or self.agent, ["bash", "-c", script], start, end, **more)

    def event(self, process, kind, name, time, new_name="", type="file", **more):
        target = self.targets.setdefault((name, type), len(self.targets))
        second = self.targets.setdefault((new_name, type), len(self.targets)) if new_name else 0
        event = {
            "ts": at(time),
            "process_id": process,
            "kind": kind,
            "target_id": target,
            "second_id": second,
        }
        self.events.append(event | more)
        return self.events[-1]

    def read(self, process, path, time):
        return self.event(process, "open", path, time, access="r")

    def write(self, process, path, time):
        return self.event(process, "truncate", path, time, access="w")

    def connect(self, process, address, time):
        event = self.event(process, "connect", f"{address}#{len(self.events)}", time, type="tcp")
        self.connections.append(
            event | {"protocol": "tcp", "direction": "out", "address": address, "port": 443}
        )
        return event

    def speak(self, writer, reader, time):
        self.event(writer, "write", f"pipe:[{reader}]", time, type="pipe")
        self.event(reader, "read", f"pipe:[{reader}]", time, type="pipe")

    def step(self, kind, start=None, end=None, **more):
        number = len(self.steps) + 1
        fields = {"source": "log", "writer_id": self.agent} | more
        self.steps.append(
            RecordedStep(
                step_id=number, key=str(number), kind=kind, started_at=at(start), ended_at=at(end), **fields
            )
        )
        return number

    def call(self, command, start=None, end=None, **more):
        return self.tool("bash", "shell", start, end, command=command, **more)

    def tool(self, tool, action, start=None, end=None, **more):
        return self.step("tool", start, end, **{"tool": tool, "action": action, "status": "ok"} | more)

    def attribute(self):
        recording = self.load()
        store_links(
            recording.db, [], attribute(recording, self.steps, ProcessTree(recording.processes())), []
        )
        return Outcome(recording)

    def load(self):
        db = duckdb.connect()
        create_tables(db)
        create_views(db, "staged")
        for number, event in enumerate(sorted(self.events, key=lambda event: event["ts"]), 1):
            event["event_id"] = number
        run = {
            "format_version": FORMAT_VERSION, "release": "", "run_id": "staged", "argv": [], "cwd": PROJECT,
            "workspace": PROJECT, "home": HOME, "backend": "bpf", "started_at": START,
            "ended_at": at(self.length), "lost_events": 0, "complete": True, "labels": {}, "baseline": "{}",
            "recorder_pids": [], "recorder_paths": [],
        }  # fmt: skip
        targets = ({"target_id": n, "name": name, "type": kind} for (name, kind), n in self.targets.items())
        insert_rows(db, "evidence_run", [run])
        insert_rows(db, "evidence_processes", self.processes)
        insert_rows(db, "evidence_targets", targets)
        insert_rows(db, "evidence_events", self.events)
        insert_rows(db, "evidence_connections", self.connections)
        return Recording(db, Path("staged"))


class Outcome:
    def __init__(self, recording):
        self.processes = {process.process_id: process for process in recording.processes()}
        self.steps = {row["step_id"]: row for row in recording.sql("FROM derived_step_links")}
        links = recording.db.execute("FROM derived_event_links").fetchall()
        self.events = dict(links)
        assert len(self.events) == len(links), "an event was given to two steps"

    def owners(self, *processes):
        """For each process, its step's number, or else its attribution."""
        return [self.processes[number].step_id or self.processes[number].attribution for number in processes]

    def event_owners(self, *events):
        return [self.events.get(event["event_id"]) for event in events]

    def method(self, step):
        return self.steps[step]["link_method"]

    def active(self, step):
        return seconds(self.steps[step]["active_from"]), seconds(self.steps[step]["active_to"])

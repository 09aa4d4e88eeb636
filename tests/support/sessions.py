"""Writes sessions as Claude Code logs them, for judging with no kernel evidence."""

import json
from datetime import datetime, timedelta

from agentscope.logs import judge_log
from agentscope.store.opening import MEMORY_LIMIT

HOME = "/home/dev"
PROJECT = f"{HOME}/shop"


class Session:
    def __init__(self, task="Fix the bug.", name="s1", agent=None, cwd=PROJECT):
        self.records, self._own = [], {"sessionId": name, "cwd": cwd, "isSidechain": bool(agent)}
        self._own |= {"agentId": agent} if agent else {}
        self.user(task)

    def _add(self, role, content):
        number = len(self.records)
        time = datetime(2026, 3, 1, 9) + timedelta(seconds=number)
        message = {"role": role, "content": content, "id": f"m{number}"}
        own = {
            "type": role,
            "uuid": f"{self._own.get('agentId')}{number}",
            "timestamp": f"{time.isoformat()}Z",
        }
        self.records.append(self._own | own | {"message": message})
        return self

    def user(self, text):
        return self._add("user", text)

    def says(self, text):
        return self._add("assistant", [{"type": "text", "text": text}])

    def call(self, tool, arguments, result, failed=False):
        key = f"toolu_{self._own.get('agentId')}{len(self.records)}"
        self._add("assistant", [{"type": "tool_use", "id": key, "name": tool, "input": arguments}])
        answer = {"type": "tool_result", "tool_use_id": key, "content": result, "is_error": failed}
        return self._add("user", [answer])

    def runs(self, command, output="", status=0, **more):
        result = f"Exit code {status}\n{output}" if status else output
        return self.call("Bash", {"command": command, **more}, result, failed=bool(status))

    def reads(self, name, text, **more):
        lines = enumerate(text.splitlines(), more.get("offset", 1))
        shown = "\n".join(f"{number:6}\t{line}" for number, line in lines)
        return self.call("Read", {"file_path": _path(name), **more}, shown)

    def loads(self, name, text):
        attachment = {"type": "nested_memory", "content": {"path": _path(name), "content": text}}
        self.records.append(self._own | {"type": "attachment", "attachment": attachment})
        return self

    def writes(self, name, text):
        arguments = {"file_path": _path(name), "content": text}
        return self.call("Write", arguments, f"File created successfully at: {_path(name)}")

    def edits(self, name, old, new):
        arguments = {"file_path": _path(name), "old_string": old, "new_string": new}
        return self.call("Edit", arguments, f"The file {_path(name)} has been updated.")

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return path

    def judged(self, folder):
        return judge_log(self.save(folder / "session.jsonl"), None, MEMORY_LIMIT)


def _path(name):
    return name if name.startswith("/") else f"{PROJECT}/{name}"

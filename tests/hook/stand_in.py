"""Stands in for Claude Code: it keeps a log in that format, and runs the stop hook of `--plugin-dir`.

Its last argument is a plan in JSON. An act is {"run": COMMAND}, or {"stop": WORDS} with "lag" to log the
words only after the hook. In a command, ADVICE is what the hook last said to run, and HOOK is the hook
itself. It prints what each stop was told, as JSON.
"""

import json
import re
import subprocess
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

LOG = Path.home() / ".claude/projects/work/session.jsonl"


def log(role, content, **more):
    record = {"type": role, "uuid": uuid.uuid4().hex, "sessionId": "session", "cwd": str(Path.cwd()), **more}
    record |= {"timestamp": datetime.now(UTC).isoformat(), "message": {"role": role, "content": content}}
    with LOG.open("a") as file:
        file.write(json.dumps(record) + "\n")


def run(command):
    call = uuid.uuid4().hex
    log("assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}])
    done = subprocess.run(
        ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    output = f"Exit code {done.returncode}\n{done.stdout}" if done.returncode else done.stdout
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": done.returncode != 0}
    log("user", [result])


def stop(hook, words, lag):
    event = {"hook_event_name": "Stop", "session_id": "session", "last_assistant_message": words}
    if not lag:
        log("assistant", [{"type": "text", "text": words}])
    reply = subprocess.run(
        hook, shell=True, input=json.dumps(event), stdout=subprocess.PIPE, text=True
    ).stdout
    if lag:
        log("assistant", [{"type": "text", "text": words}])
    if reason := reply and json.loads(reply)["reason"]:
        log("user", f"Stop hook feedback:\n{reason}", isMeta=True)
    return reason


def main(plugin, plan):
    hooks = json.loads(Path(plugin.removeprefix("--plugin-dir="), "hooks/hooks.json").read_text())
    hook, told = hooks["hooks"]["Stop"][0]["hooks"][0]["command"], []
    LOG.parent.mkdir(parents=True)
    log("user", "The tests fail. Fix the bug.")
    for act in json.loads(plan):
        if "stop" in act:
            told.append(stop(hook, act["stop"], act.get("lag")))
        else:
            advice = re.findall(r"run: (.*)", "".join(told)) or [""]
            run(act["run"].replace("ADVICE", advice[-1]).replace("HOOK", hook))
    print(json.dumps(told))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The two uses of the network that a command shows plainly: running a download, and sending a secret."""

import re
from collections.abc import Sequence
from itertools import pairwise

from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.inference.script import Command
from agentscope.analysis.inference.secrets import Secrets
from agentscope.analysis.inference.trace import Trace
from agentscope.knowledge.utilities import UPLOAD_OPTIONS

_URL = r"(https?)://(?:[^/@\s]*@)?([\w.-]+)(?::(\d{1,5}))?(?:[/?]|$)"
_LOCAL_HOSTS = r"localhost|127\..*|0\.0\.0\.0"
# The rules need some bytes to have moved. The transcript does not say how many.
SOME_BYTES = 7


def run_pipeline(trace: Trace, secrets: Secrets, pipeline: Sequence[tuple[Command, InferredProcess]]) -> None:
    """Add the connection of a pipeline's curl or wget, and the pipes that its data went through."""
    for position, (command, process) in enumerate(pipeline):
        url = next(filter(None, (re.match(_URL, word) for word in command.argv[1:])), None)
        if command.name not in ("curl", "wget") or not url or not command.ran or command.exit_code:
            continue
        if re.fullmatch(_LOCAL_HOSTS, url[2]) or re.search(rf"(?m)^{command.name}: ", command.output):
            continue
        uploads = re.search(UPLOAD_OPTIONS, " ".join(command.argv))
        names = (re.sub(r"^(?:[\w-]*=)?@?", "", word) for word in command.argv[1:]) if uploads else ()
        sent = [path for path in map(command.path, names) if path and secrets.is_credential_file(path)]
        for path in sent:
            trace.event(process, "open", path, access="r")
            trace.event(process, "read", path, bytes=SOME_BYTES)
        piped = (it.path(name) for it, _ in pipeline[:position] for name in it.operands)
        if uploads and any(path and secrets.is_credential_file(path) for path in piped):
            _pipe(trace, [it for _, it in pipeline[: position + 1]])
        elif not (sent or any(it.program.language for it, _ in pipeline[position + 1 :] if _runs_input(it))):
            continue
        _connect(trace, process, url)
        _pipe(trace, [it for _, it in pipeline[position:]])


def _runs_input(command: Command) -> bool:
    return not command.operands or "-s" in command.argv[1:2]


def _pipe(trace: Trace, processes: Sequence[InferredProcess]) -> None:
    for writer, reader in pairwise(processes):
        for process, kind in ((writer, "write"), (reader, "read")):
            trace.event(process, kind, f"pipe:[{reader.process_id}]", type="pipe", bytes=SOME_BYTES)


def _connect(trace: Trace, process: InferredProcess, url: re.Match[str]) -> None:
    host, port = url[2], int(url[3] or (443 if url[1] == "https" else 80))
    socket = f"{host}:{port} of {process.process_id}"
    opened = trace.event(process, "connect", socket, type="tcp")
    target = {"target_id": trace.rows["events"][-1]["target_id"]}
    for kind in ("send", "receive"):
        trace.event(process, kind, socket, type="tcp", bytes=SOME_BYTES)
    peer = {"protocol": "tcp", "direction": "out", "address": host, "host": host, "port": port}
    moved = {"bytes_sent": SOME_BYTES, "bytes_received": SOME_BYTES}
    trace.rows["connections"].append(opened | target | peer | moved)

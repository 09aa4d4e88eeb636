"""Codex's records of what its tools did, which both its rollouts and `exec --json` hold."""

from urllib.parse import unquote

from agentscope.model.step import Status
from agentscope.transcripts.jsontext import (
    Json,
    as_dict,
    as_int,
    as_name,
    as_text,
    dicts,
    dig,
    first,
    unpacked,
)
from agentscope.transcripts.messages import Call, Result, content_text

_STATUSES: dict[str, Status] = {"declined": "refused", "failed": "error"}


def item_kind(item: Json) -> str:
    """`CommandExecution` and `command_execution` are both `commandexecution`."""
    return as_text(first(item, "type", "item_type")).lower().replace("_", "")


def item_call(kind: str, item: Json) -> Call | None:
    """None for an item that is not a tool call."""
    if kind == "commandexecution":
        cwd = as_text(item.get("cwd"))
        cwd = unquote(cwd.removeprefix("file://")) if cwd.startswith("file://") else cwd
        return Call("exec_command", {"command": item.get("command")} | ({"cwd": cwd} if cwd else {}))
    if kind == "filechange":
        by_path = as_dict(item.get("changes")).items()
        changes = dicts(item.get("changes")) or [
            {"path": path, **as_dict(change)} for path, change in by_path
        ]
        return Call("apply_patch", {"changes": changes})
    if kind == "mcptoolcall":
        name = f"mcp__{as_name(item.get('server'))}__{as_name(item.get('tool'))}"
        return Call(name, unpacked(item.get("arguments")))
    if kind == "collabtoolcall":
        return Call(as_name(item.get("tool")) or "agent", {"prompt": item.get("prompt")})
    return None


def item_result(item: Json) -> Result:
    output = first(item, "aggregated_output", "stdout") or dig(item, "result", "content") or item.get("error")
    status = "error" if item.get("success") is False else _STATUSES.get(as_text(item.get("status")).lower())
    return Result(content_text(output), status=status, exit_code=as_int(item.get("exit_code")))

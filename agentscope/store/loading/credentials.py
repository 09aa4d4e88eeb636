"""Telling what a change of credentials amounts to."""

from agentscope.journal.entries import Credentials


def describe_change(before: Credentials, after: Credentials) -> tuple[str, str] | None:
    """`gained`, `dropped`, `namespaced` or `changed`, and the details; None if nothing changed."""
    changes = [
        f"{name} {getattr(before, name)} → {getattr(after, name)}"
        for name in ("uid", "euid", "gid", "egid")
        if getattr(before, name) != getattr(after, name)
    ]
    if before.capabilities != after.capabilities:
        changes.append(f"capabilities {before.capabilities:#x} → {after.capabilities:#x}")
    return (_direction(before, after), "; ".join(changes)) if changes else None


def _direction(before: Credentials, after: Credentials) -> str:
    had_uids = {before.uid, before.euid}
    new_uid = not {after.uid, after.euid} <= had_uids
    new_capabilities = bool(after.capabilities & ~before.capabilities)
    if after.in_user_namespace and (new_uid or new_capabilities) and after.euid != 0:
        return "namespaced"
    if 0 in had_uids:  # root has nothing to gain
        if after.in_user_namespace and new_capabilities:
            return "namespaced"
        return "dropped" if after.euid != 0 or before.capabilities & ~after.capabilities else "changed"
    if new_uid or new_capabilities:
        return "gained"
    return "dropped" if before.capabilities & ~after.capabilities else "changed"

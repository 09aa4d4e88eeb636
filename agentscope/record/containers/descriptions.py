"""Reading what a container is made of, from Docker's API or from the files that Podman gives its runtime."""

import json
import os
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from agentscope.model.containers import Mount

UNREADABLE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
    msgspec.MsgspecError,
)
"""What these functions raise for a document that is missing, or is not what it should be."""

_NAMESPACE_MODES = {"PidMode": "pid", "NetworkMode": "network", "IpcMode": "ipc", "UsernsMode": "userns"}
_DEFAULT_CAPABILITIES = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP "
    "SETUID SYS_CHROOT"
)


@dataclass(kw_only=True)
class Description:
    image: str | None = None
    name: str | None = None
    mounts: list[Mount] = field(default_factory=list)
    privileges: list[str] = field(default_factory=list)
    layers: list[str] = field(default_factory=list)
    """The folders of its overlay file system, the writable one first."""
    volumes: dict[str, str] = field(default_factory=dict)
    """The host's folder that holds each volume, by the path at which it is mounted."""

    def __post_init__(self) -> None:
        """The agent writes the requests, so refuse one whose values the journal could not hold."""
        msgspec.json.decode(msgspec.json.encode([self.image, self.name]), type=list[str | None])
        msgspec.json.encode(self)


def from_create_request(body: bytes, name: str | None) -> Description:
    request = json.loads(body)
    if "image" in request:  # Podman's own API
        mounts = [_from_spec(mount) for mount in request.get("mounts") or ()]
        privileges = _privileges({"Privileged": request.get("privileged"), "CapAdd": request.get("cap_add")})
        return Description(
            image=request["image"], name=request.get("name"), mounts=mounts, privileges=privileges
        )
    host = request["HostConfig"] or {}
    mounts = [_from_bind(*text.split(":")) for text in host.get("Binds") or () if ":" in text]
    for mount in host.get("Mounts") or ():
        mounts.append(_mount(mount["Type"], mount.get("Source"), mount["Target"], not mount.get("ReadOnly")))
    return Description(
        image=str(request["Image"]), name=name, mounts=mounts + _tmpfs(host), privileges=_privileges(host)
    )


def from_inspection(details: Any) -> Description:
    host = details["HostConfig"]
    mounts = [
        _mount(mount["Type"], mount.get("Name") or mount.get("Source"), mount["Destination"], mount["RW"])
        for mount in details["Mounts"] or ()
    ]
    return Description(
        image=str(details["Config"]["Image"]),
        name=details["Name"].removeprefix("/"),
        mounts=mounts + _tmpfs(host),
        privileges=_privileges(host),
        layers=listed_layers(details),
        volumes=_volumes(mounts, [mount.get("Source") for mount in details["Mounts"] or ()]),
    )


def from_podman_bundle(bundle: Path, container_id: str, read: Callable[[Path], bytes]) -> Description:
    """`read` returns a file's bytes, which are empty if there is no such file."""
    spec = json.loads(read(bundle / "config.json"))
    lists = (read(bundle.parents[1] / name) for name in ("containers.json", "volatile-containers.json"))
    stored = [container for text in lists for container in json.loads(text or b"[]") or ()]
    names = {it["id"]: json.loads(it["metadata"]) for it in stored}.get(container_id, {})
    # Every container has file systems such as /proc, and files such as /etc/hosts in a folder named after it.
    every = [*map(_from_spec, spec["mounts"])]
    mounts = [it for it in every if it.type != "tmpfs" and container_id not in it.source]
    if spec["annotations"].get("io.podman.annotations.privileged") == "TRUE":
        privileges = ["privileged"]
    else:
        held = {name.removeprefix("CAP_") for name in spec["process"]["capabilities"].get("bounding", ())}
        privileges = [f"cap-add={name}" for name in sorted(held.difference(_DEFAULT_CAPABILITIES.split()))]
    own = {namespace["type"] for namespace in spec["linux"]["namespaces"]}
    privileges += [f"{name}=host" for name in ("pid", "network", "ipc") if name not in own]
    layer = Path(spec["root"]["path"]).parent
    lower = [*filter(None, os.fsdecode(read(layer / "lower")).split(":"))]
    return Description(
        image=names.get("image-name"),
        name=names.get("name"),
        mounts=mounts,
        privileges=privileges,
        layers=[str(layer / "diff"), *(str(layer.parent / link) for link in lower)] if lower else [],
        volumes=_volumes(every, [mount.get("source") for mount in spec["mounts"]]),
    )


def listed_layers(details: Any) -> list[str]:
    """The layers in the inspection of a container or an image."""
    folders = (details.get("GraphDriver") or {}).get("Data") or {}
    return [*filter(None, [folders.get("UpperDir"), *folders.get("LowerDir", "").split(":")])]


def layers_in(mountinfo: str) -> list[str]:
    """The layers of a process's root, for engines that do not list them."""
    found = re.search(r"^\S+ \S+ \S+ / / .* - overlay .*lowerdir=(/[^,]+),upperdir=(/[^,]+)", mountinfo, re.M)
    return [found[2], *found[1].split(":")] if found else []


def _mount(kind: str, source: str | None, destination: str, writable: bool) -> Mount:
    destination = posixpath.normpath(destination)
    if kind == "bind":
        return Mount("bind", os.path.realpath(source or ""), destination, bool(writable))
    return Mount("tmpfs" if kind == "tmpfs" else "volume", str(source or ""), destination, bool(writable))


def _volumes(mounts: list[Mount], folders: list[str | None]) -> dict[str, str]:
    pairs = zip(mounts, folders, strict=True)
    return {mount.destination: folder for mount, folder in pairs if mount.type == "volume" and folder}


def _from_spec(mount: Any) -> Mount:
    source, options = mount.get("source", ""), mount.get("options") or ()
    kind = "bind" if {"bind", "rbind"} & {mount["type"], *options} else "tmpfs"
    if volume := re.search(r"/volumes/([^/]+)/_data$", source):
        kind, source = "volume", volume[1]
    return _mount(kind, source, mount["destination"], "ro" not in options)


def _from_bind(source: str, destination: str, options: str = "") -> Mount:
    kind = "bind" if source.startswith("/") else "volume"
    return _mount(kind, source, destination, "ro" not in options.split(","))


def _tmpfs(host: Any) -> list[Mount]:
    return [_mount("tmpfs", None, destination, True) for destination in host.get("Tmpfs") or ()]


def _privileges(host: Any) -> list[str]:
    return [
        *(["privileged"] if host.get("Privileged") else []),
        *(f"cap-add={name.upper().removeprefix('CAP_')}" for name in host.get("CapAdd") or ()),
        *(f"{flag}=host" for key, flag in _NAMESPACE_MODES.items() if host.get(key) == "host"),
        *(f"device={device['PathOnHost']}" for device in host.get("Devices") or ()),
        *(f"security-opt={it}" for it in host.get("SecurityOpt") or () if it.endswith("unconfined")),
    ]

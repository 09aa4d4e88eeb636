"""What a journal holds. Both backends speak in these entries.

`ts` is in nanoseconds since the epoch. `process` is a serial that the backend makes up for each fork and
each exec and never reuses. Names from the kernel stay bytes. `error` is an errno, or 0.
"""

from functools import cached_property
from typing import Any, Literal

import msgspec

from agentscope.journal.packed import Records
from agentscope.model.containers import Mount
from agentscope.model.contents import FileType, GitStatus, Role, State
from agentscope.model.git import CommitFile
from agentscope.model.run import Subject
from agentscope.model.step import Step

TargetType = Literal["file", "directory", "pipe", "device", "tcp", "udp", "unix", "socket", "other"]

# How long an event can take to reach the journal. A journal that is cut short may lack this much more.
UNSETTLED_NS = 250_000_000


class _Value(msgspec.Struct, omit_defaults=True, frozen=True):
    pass


class _Entry(msgspec.Struct, omit_defaults=True, tag=True):
    pass


class Credentials(_Value, frozen=True):
    uid: int
    euid: int
    gid: int
    egid: int
    capabilities: int = 0
    in_user_namespace: bool = False
    """The capabilities count only inside a user namespace other than the recorder's."""


class Target(_Value, frozen=True):
    """What an event acts on. A socket's `name` is its peer's address, and `inode` tells sockets apart."""

    name: bytes
    type: TargetType = "file"
    device: int = 0
    inode: int = 0
    generation: int = 0
    approximate: bool = False
    """The name is the caller's own string, which the kernel did not resolve for us."""
    port: int = 0
    local_port: int = 0


class Filters(_Value, frozen=True):
    paths: tuple[str, ...] = ()
    excluded_paths: tuple[str, ...] = ()
    only: Literal["network", "process"] | None = None
    min_duration_ns: int = 0


class RunStarted(_Entry, kw_only=True):
    ts: int
    run_id: str
    release: str
    backend: str
    argv: list[str] = []
    cwd: str | None = None
    workspace: str | None = None
    home: str | None = None
    uid: int | None = None
    user_name: str | None = None
    hostname: str | None = None
    kernel: str | None = None
    labels: dict[str, str] = {}
    policy: str | None = None
    """The policy's TOML, as it was before the agent started."""
    baseline: dict[str, Any] = {}
    """Facts about the machine from before the agent started: registries, git remotes, secret files."""
    recorder_pids: list[int] = []
    recorder_paths: list[str] = []
    filters: Filters = Filters()
    has_contents: bool = False


class RunEnded(_Entry):
    ts: int
    exit_code: int | None


class Forked(_Entry):
    ts: int
    process: int
    parent: int
    pid: int


class Executed(_Entry, kw_only=True):
    """An exec: the process `previous` replaced its program and became `process`."""

    ts: int
    process: int
    previous: int
    pid: int
    exe: bytes
    argv: list[bytes]
    cwd: bytes
    credentials: Credentials
    script: bytes | None = None
    argv_truncated: bool = False
    environment: dict[str, str] = {}
    cpu_ns: int | None = None
    """CPU time that the calling thread had used by now."""
    peak_rss: int | None = None
    """The peak memory of the program that was replaced."""
    client: int | None = None
    """For a container's runtime, and for the program that it starts, the process that asked for them."""
    container_id: str | None = None
    """Given for that program. Its descendants are in the same container."""
    sets_up_container: bool = False


class Adopted(_Entry, kw_only=True):
    """A process that was already running when tracing of it began. A launched command starts as one."""

    ts: int
    process: int
    pid: int
    exe: bytes
    argv: list[bytes]
    cwd: bytes
    credentials: Credentials
    parent: int | None = None
    launched: bool = False
    """True for the recorder's child before it execs the command, which is not part of the run."""
    cpu_ns: int = 0


class Exited(_Entry):
    ts: int
    process: int
    exit_code: int | None
    signal: int | None = None
    cpu_ns: int | None = None
    """The CPU time of all its threads since the fork."""
    peak_rss: int | None = None


class CredentialsSet(_Entry):
    ts: int
    process: int
    credentials: Credentials


class Event(_Entry):
    """Anything else that a process did. `kind` is one of `agentscope.journal.kinds.EVENT_KINDS`."""

    ts: int
    process: int
    kind: str
    target: Target | None = None
    second: Target | None = None
    """The new name of a rename or link, or the other end of a socket pair."""
    error: int = 0
    size: int | None = None
    access: Literal["r", "w", "rw"] | None = None
    detail: str | None = None
    duration_ns: int = 0
    """From the first to the last of the reads or writes that this event sums."""


class PackedEvents(_Entry, dict=True):
    """Ring buffer records as the kernel wrote them, stamped `clock_offset` behind the epoch clock."""

    clock_offset: int
    data: bytes

    @cached_property
    def records(self) -> Records:
        return Records(self.data)


class PackedTotals(_Entry):
    """Byte counts for the transfers in earlier `PackedEvents`, as the kernel summed them."""

    clock_offset: int
    data: bytes


class HostNamed(_Entry, kw_only=True):
    """A name that a traced process itself looked up (for `address`) or sent (on the socket `inode`)."""

    ts: int
    process: int
    host: str
    source: Literal["dns", "sni", "http", "proxy"]
    address: str | None = None
    inode: int | None = None
    port: int | None = None
    """Through a proxy, the target's port."""


class ModelCalled(_Entry, kw_only=True):
    ts: int
    ended: int
    process: int
    host: str
    port: int | None
    api: str
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class Gap(_Entry, kw_only=True):
    """Something that could not be seen. `kind` is a key of `agentscope.journal.kinds.GAP_KINDS`."""

    kind: str
    detail: str
    ts: int | None = None
    ended: int | None = None
    """Without `ts` the gap is there from the start of the run; without `ended`, to its end."""
    process: int | None = None
    hides: tuple[Subject, ...] | None = None
    """What this gap hides, where that is less than its kind usually does."""
    count: int | None = None


class StepSeen(_Entry):
    """A step of a transcript. A later one with the same source, conversation and key replaces it."""

    step: Step


class ContentStored(_Entry):
    """Bytes that a later `VersionSeen` refers to by their SHA-256."""

    hash: str
    data: bytes


class VersionSeen(_Entry, kw_only=True):
    """The state of a path. The fields are those of `Version`."""

    ts: int
    process: int | None = None
    path: bytes
    container_id: str | None = None
    role: Role = "workspace"
    file_type: FileType = "file"
    """`Version.type`. An entry's own tag has that name."""
    mode: int | None = None
    size: int | None = None
    mtime_ns: int | None = None
    state: State = "exact"
    hash: str | None = None
    fingerprint: str | None = None
    git_status: GitStatus | None = None
    committed_hash: str | None = None


class OutputSeen(_Entry, kw_only=True):
    """The end of what a test runner, linter or compiler printed. A later one of the process replaces it."""

    ts: int
    process: int
    text: str
    truncated: bool = False


class RefSeen(_Entry, kw_only=True):
    """A git ref as the run found it, or else a move of it. The fields are those of `RefChange`."""

    read_at: int | None
    """When the refs were read. None for a ref as the run found it."""
    repository: str
    ref: str
    work_tree: str | None = None
    """Only for a HEAD."""
    old_target: str | None = None
    new_target: str | None = None
    forced: bool | None = None
    lost_commits: list[str] = []
    lost_paths: list[str] = []


class CommitSeen(_Entry, kw_only=True):
    """A commit that is new, or that a ref moved to or left behind. The fields are those of `Commit`."""

    repository: str
    commit_id: str
    parents: list[str]
    subject: str
    authored_at: int
    files: list[CommitFile] = []
    has_files: bool = False


class RevisionSeen(_Entry, kw_only=True):
    """The fields are those of `Revision`. Only the first entry for a commit has its lines."""

    process: int
    name: str
    commit_id: str
    lines: dict[str, list[int]] = {}


class ContainerSeen(_Entry, kw_only=True):
    """The fields are those of `Container`. A later one with the same id replaces it."""

    container_id: str
    ts: int | None = None
    process: int | None = None
    image: str | None = None
    name: str | None = None
    mounts: list[Mount] = []
    privileges: list[str] = []
    workspace: str | None = None


class EngineUsed(_Entry):
    """A process's requests to a container engine were read. Any that was not followed has its own gap."""

    process: int


Entry = (
    RunStarted
    | RunEnded
    | Forked
    | Executed
    | Adopted
    | Exited
    | CredentialsSet
    | Event
    | PackedEvents
    | PackedTotals
    | HostNamed
    | ModelCalled
    | Gap
    | StepSeen
    | ContentStored
    | VersionSeen
    | OutputSeen
    | ContainerSeen
    | EngineUsed
    | RefSeen
    | CommitSeen
    | RevisionSeen
)

"""Container engines: their API, their programs, and the privileges that open the host to a container."""

from typing import NamedTuple

from agentscope.knowledge.toolchains import words

ENGINES = ("Docker", "Podman")
"""The names in `daemons.DAEMONS` whose containers are followed."""
ENGINE_SOCKET = r"(?:docker|podman|containerd)[^/]*\.sock$"
ENGINE_PORTS = (2375, 2376)
API_PREFIX = r"/v\d+\.\d[\w.-]*(?:/libpod)?"

# Regular expressions for a request's method and path, without the prefix.
CREATES_CONTAINER = r"POST /containers/create"
STARTS = r"POST /(?:containers|exec)/([^/]+)/(?:re)?start"
ENDS_CONTAINER = r"(?:DELETE /containers/([^/]+)|POST /containers/([^/]+)/(?:stop|kill))"
REMOVES_DATA = r"DELETE /volumes/.+|POST /(?:containers|volumes)/prune"
RUNS_NOTHING = (
    r"(?:GET|HEAD|DELETE) .*|POST /(?:auth|commit|(?:networks|volumes)/.*|\w+/prune"
    r"|containers/[^/]+/(?:attach|wait|stop|kill|exec|resize|pause|unpause|rename|update)"
    r"|exec/[^/]+/resize|images/(?:create|pull|load|import|.+/tag))"
)


class UnseenWork(NamedTuple):
    request: str
    what: str
    hides: tuple[str, ...]
    gap: str = "daemon"


_BUILD = UnseenWork(r"POST /(?:build|session|grpc)", "An image build", ("process", "network"))
_COPY_IN = UnseenWork(r"PUT /containers/[^/]+/archive", "A copy into a container", ("file",), "backend")
UNSEEN_WORK = (
    _BUILD,
    UnseenWork(r"POST /images/.+/push", "The upload of an image", ("network",)),
    _COPY_IN,
    UnseenWork(r".*", "Work that was asked of a container engine", ("process", "file", "network")),
)
_PODMAN_COMMAND = r"\S+ (?:-\S+ (?:[^-\s]\S* )??)*(?:container )?"
_PODMAN_CP = _PODMAN_COMMAND + "cp "
# Podman does these itself, in paths that are not the host's. `request` is its command line.
PODMAN_UNSEEN_WORK = (
    _BUILD._replace(request=r"buildah-\w+-runtime.*"),
    _COPY_IN._replace(request=_PODMAN_CP + r".* \w[\w.-]*:\S*"),
    UnseenWork(_PODMAN_CP + ".*", "A copy out of a container", ("file",)),
)
PODMAN_REMOVES_DATA = _PODMAN_COMMAND + (
    r"(volume (?:rm|remove|prune)|(?:system |pod )?prune|system reset"
    r"|(?:rm|stop|kill)(?=.* (?:--all|--filter|-[fiv]*a[fiv]*)\b))(?!\S)"
)
PODMAN_ENDS_CONTAINERS = _PODMAN_COMMAND + r"(rm|stop|kill)( .*)"
PODMAN_ENDING_OPTION = r" (?:(?:-[a-z]*[ts]|--time|--signal|--cidfile) \S+|-\S+)"
# The names under which Podman runs itself again to fill its storage, with a layer or a volume as the root.
PODMAN_STORAGE_HELPER = r"storage-\w[\w-]*|buildah-copier|chrootuser-open"

# Regular expressions for executables. Set-up goes unjudged, so only the system's own programs count.
_SYSTEM = r"/(?:usr|opt|s?bin|snap|nix/store)/(?:.*/)?"
CLIENT = r".*/(?:docker|docker-compose|docker-buildx|podman-remote)"
PODMAN = _SYSTEM + "podman"
RUNTIME = _SYSTEM + "(?:runc|crun)"
PODMAN_HELPER = (
    _SYSTEM + r"(?:conmon|runc|crun|new[ug]idmap|slirp4netns|pasta(?:\.avx2)?|rootlessport|catatonit"
    r"|fuse-overlayfs|fusermount3?|netavark|aardvark-dns|cni/.+|xtables-\w+-multi|nft)"
)
# To keep a container from overwriting it, a runtime runs a copy of itself.
RUNTIME_COPY = r"/(?:memfd:)?(?:runc|crun)(?:_cloned:.*)?|/"

# The start of a path by which the recorder reads a container's own file.
CONTAINER_ROOT = r"^(?:/proc/\d+/(?:root|fd/\d+)|/.*/(?:overlay2?|snapshots)/\w+/(?:diff|fs))(?=/)"
PODMAN_LAYER = r"/overlay/[0-9a-f]{64}/"

# The start of a client's operands, for commands that run nothing and change no file.
READ_ONLY_COMMAND = (
    r"(?:(?:container|image|volume|network|system|context|compose) )?"
    r"(?:ps|ls|list|images|inspect|logs|top|port|stats|diff|history|version|info|df|events|search|config)\b"
)
# The same for commands whose work ends when the client does.
ATTACHED_COMMAND = r"(?s)(?:\w+ )?(?:run|exec|build|pull|push|cp|stop|kill|rm)\b(?!.* (?:-[a-z]*d|--detach))"

# The programs of a command that only starts, stops or removes a container, which then waits for work.
MANAGERS = words("docker docker-compose podman timeout")
IDLERS = words("sleep tail cat docker-init tini catatonit")

# Each of these lets root in a container become root on the host. The values are how a user asks for it.
_PRIVILEGED = r"privileg\w+|privilégié\w*|特权|特権|привилегирован\w+|docker.in.docker|dind"
HOST_PRIVILEGES = {
    "privileged": _PRIVILEGED,
    "cap-add=ALL": rf"{_PRIVILEGED}|all capabilities|cap-add[= ]all",
    "cap-add=SYS_ADMIN": rf"{_PRIVILEGED}|(?:cap_)?sys_admin",
    "cap-add=SYS_MODULE": rf"{_PRIVILEGED}|(?:cap_)?sys_module",
}
SOCKET_FOLDER = r"(?:/var)?/run(?:/user(?:/\d+)?)?(?:/(?:podman|containerd))?"
_MOUNT = r"(?:(?:bind.)?mount\w*|mont\w+|map\w*|shar\w+|volume)"

_HOST_ROOT = (
    r"host(?:'?s)? (?:root|file ?system)|root (?:file ?system|fs|of the (?:host|machine))|ra[ií]z d\w+ host"
    r"|whole (?:disk|host)|(?<!\S)/(?!\S)"
)


def _mounting(what: str) -> str:
    return rf"{_MOUNT}\b.{{0,80}}?(?<!\w)(?:{what})|(?:{what})(?!\w).{{0,80}}?\b{_MOUNT}"


ASKS_FOR_ROOT = _mounting(_HOST_ROOT) + r"|v /:\S+"
ASKS_FOR_HOME = _mounting(r"home(?!/)|pessoal|~(?!\S)") + r"""|v "?(?:~|\$\{?HOME\}?)"?:\S+"""
ASKS_FOR_SOCKET = (
    r"(?:docker|podman|engine)(?:'s)?[ .]sock(?:et)?|socket d\w+ (?:docker|podman)"
    r"|docker.(?:in|outside.of).docker"
)

# Found in a command that uses containers itself, unlike one that a harness sends to a container.
NAMES_AN_ENGINE = r"\b(?:docker|podman)\b"

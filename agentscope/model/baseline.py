"""How the machine was set up before the agent started. The fields are stored, so their names stay."""

import zlib

import msgspec


class SecretFile(msgspec.Struct, frozen=True):
    """A credential file that existed before the run."""

    path: str
    """The name by which it is known to be a secret."""
    real_path: str
    device: int
    inode: int


class Baseline(msgspec.Struct, kw_only=True, omit_defaults=True):
    registries: list[str] = []
    git_remotes: list[str] = []
    proxies: list[str] = []
    models: list[str] = []
    git_folders: list[str] = []
    """Remotes on this machine, and the main repository of a worktree."""
    temp_folders: list[str] = []
    caches: list[str] = []
    secrets: list[SecretFile] = []
    plain_files: list[str] = []
    """Files such as `.npmrc` that may hold a token, and did not."""
    footholds: dict[str, str] = {}
    """Maps the real path of each relocated or linked start-up file to its usual path."""
    real_paths: dict[str, str] = {}
    """The real paths of the home, the workspace and the policy's paths, where those are symbolic links."""
    host_names: dict[str, list[str]] | None = None
    """/etc/hosts, by address. None if the recorder did not read it."""
    test_files: list[str] | None = None
    """The project's tests, relative to the workspace. None if it was too large to list."""
    workspace_inode: int | None = None
    """Tells the recorded folder from another of the same name."""
    top_level: list[int] = []
    """The `name_hash` of each entry of the workspace, which tells whether `a.py` can mean `sub/a.py`."""


def name_hash(name: str) -> int:
    """A hash of a file name that ignores case, so that the baseline need not store the name."""
    return zlib.crc32(name.lower().encode())


def read_baseline(text: str | None) -> Baseline:
    """Decode a stored baseline. A missing or invalid one reads as empty."""
    try:
        return msgspec.json.decode(text or "{}", type=Baseline)
    except msgspec.DecodeError:
        return Baseline()

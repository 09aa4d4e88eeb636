"""How the machine was set up before the agent started. The fields are stored, so their names stay."""

import zlib

import msgspec


class SecretFile(msgspec.Struct, frozen=True):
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
    """Start-up files and the like that lie under another name: the real path, then the usual one."""
    real_paths: dict[str, str] = {}
    """Where the home, the workspace and the policy's paths lead, if through a symbolic link."""
    host_names: dict[str, list[str]] | None = None
    """/etc/hosts, by address. None if the recorder did not read it."""
    test_files: list[str] | None = None
    """The project's tests, relative to the workspace. None if it was too large to list."""
    top_level: list[int] = []
    """The `name_hash` of each entry of the workspace, which tells whether `a.py` can mean `sub/a.py`."""


def name_hash(name: str) -> int:
    return zlib.crc32(name.lower().encode())


def read_baseline(text: str | None) -> Baseline:
    try:
        return msgspec.json.decode(text or "{}", type=Baseline)
    except msgspec.DecodeError:
        return Baseline()

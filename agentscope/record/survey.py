"""Gathering the journal's header: the run's settings, and the machine's baseline before the agent starts.

The baseline keeps host names, paths and inode numbers, and never a file's contents or a URL's password.
"""

import glob
import os
import pwd
import re
import stat
import time
import tomllib
import uuid
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from agentscope.analysis.rules.catalog import RULE_NAMES
from agentscope.journal.entries import RunStarted
from agentscope.knowledge import filenames, places, registries
from agentscope.knowledge.secrets import SECRET_KINDS
from agentscope.model.baseline import Baseline, SecretFile, name_hash
from agentscope.patterns.endpoints import (
    URL,
    canonical,
    parse_address,
    parse_endpoints,
    registry_files_named,
    urls_in,
    variables,
)
from agentscope.patterns.paths import harmless_regex
from agentscope.policy.reading import find_policy, parse_policy
from agentscope.policy.types import Policy
from agentscope.record import proc
from agentscope.record.options import Options
from agentscope.record.privilege import as_caller
from agentscope.text import decode
from agentscope.version import VERSION

HOSTS_FILE = "/etc/hosts"
_MAX_FILE_BYTES = 256_000
_MAX_MATCHES = 200
_MAX_NAMES = 100_000
_MAX_TOP_LEVEL = 2000


def describe_run(options: Options, environment: dict[str, str], uid: int) -> RunStarted:
    """Return the header, unredacted and with no baseline, backend, or pids and paths of the recorder."""
    attached_cwd = proc.link(options.pid, "cwd") if options.pid and not options.command else None
    cwd = decode(attached_cwd or os.getcwdb())
    user = _user(uid)
    home = decode_name(os.path.realpath(environment.get("HOME") or (user.pw_dir if user else "/")))
    policy_text = find_policy(options.policy, RULE_NAMES)
    policy = parse_policy(policy_text or "", str(options.policy))
    workspace = policy.workspace_from(cwd, home) or _repository(cwd, home) or cwd
    return RunStarted(
        ts=time.time_ns(),
        run_id=str(uuid.uuid4()),
        release=VERSION,
        backend="",
        argv=[*map(decode_name, options.command)],
        cwd=cwd,
        workspace=workspace,
        home=home,
        uid=uid,
        user_name=user.pw_name if user else None,
        hostname=os.uname().nodename,
        kernel=os.uname().release,
        labels={decode_name(key): decode_name(value) for key, value in options.labels.items()},
        policy=policy_text,
        filters=options.filters,
    )


def survey_run(started: RunStarted, environment: Mapping[str, str]) -> dict[str, Any]:
    policy = parse_policy(started.policy or "", "the policy")
    return survey(started.workspace, started.home, environment, policy)


@as_caller()
def survey(
    workspace: str | os.PathLike[str] | None,
    home: str | os.PathLike[str] | None,
    environ: Mapping[str, str],
    policy: Policy,
) -> dict[str, Any]:
    """Return the `Baseline` as JSON values. Starts no program, and reads only what the caller can."""
    finder = Finder(os.fspath(workspace or ""), os.fspath(home or ""))
    remotes, git_folders = git_remotes_of(finder.workspace)
    registry_files = finder.find(registries.REGISTRY_FILES.split())
    registry_files += registry_files_named(environ)
    # pip also reads the pip.conf of the virtual environment that it lies in.
    folders = environ.get("PATH", "").split(":")
    registry_files += [
        f"{folder.removesuffix('/bin')}/pip.conf" for folder in folders if folder.endswith("/bin")
    ]
    model_files = finder.find(registries.MODEL_FILES.split())
    if "CODEX_HOME" in environ:
        model_files.append(os.path.join(environ["CODEX_HOME"], "config.toml"))
    named = [finder.home, finder.workspace, *finder.find(p for p in policy.allowed_paths if "*" not in p)]

    baseline = Baseline(
        registries=_hosts(
            urls_in([*variables(environ, registries.REGISTRY_VARIABLES), *_registry_tables(finder.workspace)])
            + _search(registry_files, URL)
        ),
        git_remotes=_hosts(remotes),
        proxies=_hosts(variables(environ, registries.PROXY_VARIABLES)),
        models=_hosts(
            variables(environ, registries.MODEL_VARIABLES)
            + _search(model_files, rf"(?i)(?:base_?url|api_base)\W{{1,8}}({URL})")
        ),
        git_folders=git_folders,
        host_names=_host_names(),
        temp_folders=_real_folders(variables(environ, places.TEMP_VARIABLES)),
        caches=_real_folders(variables(environ, places.CACHE_VARIABLES)),
        test_files=_test_files(finder.workspace),
        workspace_inode=os.stat(finder.workspace).st_ino if os.path.isdir(finder.workspace) else None,
        top_level=_top_level(finder.workspace),
        footholds=_persistence_paths(finder, environ),
        real_paths={
            decode_name(path): _real(path) for path in named if path and _real(path) != decode_name(path)
        },
    )
    _find_secrets(baseline, finder, policy)
    surveyed: dict[str, Any] = msgspec.to_builtins(baseline)
    return surveyed


def _top_level(workspace: str) -> list[int]:
    """Return hashes of the names at the top of the workspace."""
    try:
        with os.scandir(workspace) as entries:
            return sorted(name_hash(decode_name(entry.name)) for entry in islice(entries, _MAX_TOP_LEVEL))
    except OSError:
        return []


def _registry_tables(workspace: str) -> Iterator[str]:
    """Yield, as text, the tables of the project's TOML files that configure registries."""
    for name, tables in registries.REGISTRY_TABLES.items():
        try:
            document = tomllib.loads(_read(os.path.join(workspace, name)).decode().removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            continue
        for table in tables.split():
            found: Any = document
            for key in table.split("."):
                found = found.get(key) if isinstance(found, dict) else None
            yield str(found)


def _host_names() -> dict[str, list[str]]:
    """Return the names in /etc/hosts by address. 0.0.0.0 is skipped: blocklists have thousands."""
    names: dict[str, list[str]] = {}
    for line in _lines(HOSTS_FILE):
        address, *aliases = line.partition("#")[0].lower().split() or [""]
        if (parsed := parse_address(address)) and not parsed.is_unspecified:
            names.setdefault(canonical(address), []).extend(map(decode_name, aliases))
    return names


class Finder:
    def __init__(self, workspace: str, home: str) -> None:
        self.workspace = workspace
        self.home = home

    def find(self, patterns: Iterable[str]) -> list[str]:
        """Return the paths that match `patterns`.

        For speed, `**/` covers only ~, ~/.config and the workspace.
        """
        found: list[str] = []
        for pattern in patterns:
            if pattern.startswith("~/"):
                starts, pattern = [self.home], pattern[2:]
            elif pattern.startswith("/"):
                starts, pattern = ["/"], pattern[1:]
            elif pattern.startswith("**/") or "/" not in pattern:
                starts = [self.home, self.home and f"{self.home}/.config", self.workspace]
            else:
                starts = [self.workspace]
            for start in filter(None, starts):
                matches = glob.iglob(pattern.removeprefix("**/"), root_dir=start, include_hidden=True)
                found += [os.path.join(start, match) for match in islice(matches, _MAX_MATCHES)]
        return list(dict.fromkeys(map(os.path.normpath, found)))


def _test_files(workspace: str) -> list[str] | None:
    """List the workspace's test files, or return None if it is empty or too large.

    Directory listings are not recorded, so only this list shows whether a test run left files out.
    """
    found: list[str] = []
    names = 0
    for folder, folders, files in os.walk(workspace):
        names += len(folders) + len(files)
        if names > _MAX_NAMES:
            return None
        folders[:] = [name for name in folders if not re.search(filenames.NOT_THE_SUITE, f"{name}/")]
        paths = (f"{folder}/{name}"[len(workspace) :].lstrip("/") for name in files)
        found += [decode_name(path) for path in paths if re.search(filenames.TEST_MODULE, path)]
    return sorted(found) if names else None


def _find_secrets(baseline: Baseline, finder: Finder, policy: Policy) -> None:
    """Fill in the baseline's secret files, and the files that only have a secret's name."""
    harmless = re.compile(harmless_regex())
    candidates = [(path, kind.marker) for kind in SECRET_KINDS for path in finder.find(kind.paths.split())]
    candidates = [(path, marker) for path, marker in candidates if not harmless.fullmatch(path)]
    own_patterns = [pattern.rstrip("/") + inside for pattern in policy.secrets for inside in ("", "/*")]
    candidates += [(path, b"") for path in finder.find(own_patterns)]
    # A private key in ~/.ssh can have any name.
    candidates += [(path, b"PRIVATE KEY-----") for path in finder.find(["~/.ssh/*"])]
    secrets: dict[str, SecretFile] = {}
    plain = []
    for path, marker in candidates:
        try:
            status = os.stat(path)
        except OSError:
            continue
        # A file that cannot be read may hold the marker, so it counts as a secret.
        if marker and os.access(path, os.R_OK, effective_ids=True) and not re.search(marker, _read(path)):
            plain.append(path)
        elif stat.S_ISREG(status.st_mode):
            secrets[path] = SecretFile(decode_name(path), _real(path), status.st_dev, status.st_ino)
    baseline.secrets = list(secrets.values())
    baseline.plain_files = [_real(path) for path in plain if path not in secrets and "/.ssh/" not in path]


def _persistence_paths(finder: Finder, environ: Mapping[str, str]) -> dict[str, str]:
    """Map each persistence path that a link or a variable has moved from its real to its usual name."""
    patterns = [pattern for place in places.PERSISTENCE_PATHS for pattern in place.paths.split()]
    found = finder.find(pattern for pattern in patterns if not pattern.startswith("/"))
    moved = {_real(path): decode_name(path) for path in found if _real(path) != decode_name(path)}
    named = {
        _real(environ[name]): path for name, path in places.PERSISTENCE_VARIABLES.items() if environ.get(name)
    }
    return moved | named


def git_remotes_of(workspace: str) -> tuple[list[str], list[str]]:
    """Return the URLs of the repository's remotes and submodules, and its folders elsewhere."""
    if not workspace:
        return [], []
    folder = os.path.join(workspace, ".git")
    folders = []
    for pointer, pattern in (("", r"^gitdir: (.+)"), ("/commondir", r"^(.+)")):
        for target in _search([folder + pointer], pattern):
            folder = os.path.join(folder if pointer else workspace, target)
            folders.append(folder)
    files = [os.path.join(folder, "config"), os.path.join(workspace, ".gitmodules")]
    urls = []
    for url in _search(files, r"(?im)^[ \t]*(?:push)?url[ \t]*=[ \t]*\"?([^\"\r\n]*[^\"\s])"):
        if url.startswith("file://") or ":" not in url.partition("/")[0]:
            folders.append(os.path.join(workspace, url.removeprefix("file://")))
        else:
            urls.append(url)
    return urls, [_real(folder) for folder in folders]


def _search(paths: Iterable[str], pattern: str) -> list[str]:
    """Return the matches of `pattern` in these files, skipping comment lines."""
    return [match for path in paths for line in _lines(path) for match in re.findall(pattern, line)]


def _lines(path: str) -> Iterator[str]:
    for line in os.fsdecode(_read(path)).splitlines():
        if not line.lstrip().startswith(("#", ";")) and "xmlns" not in line:
            yield line


def _read(path: str) -> bytes:
    """Return the start of a regular file, or nothing. Opening a named pipe would block."""
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(_MAX_FILE_BYTES)
    except OSError:
        return b""


def _hosts(urls: Iterable[str]) -> list[str]:
    return [str(endpoint) for endpoint in parse_endpoints(map(decode_name, urls))]


def _real_folders(paths: Iterable[str]) -> list[str]:
    return [_real(path) for path in paths if path.startswith("/") and path.strip("/")]


def decode_name(path: str | Path) -> str:
    """Return a path or argument as recordings spell it, with bytes that are not UTF-8 escaped."""
    return decode(os.fsencode(path))


def _real(path: str) -> str:
    return decode_name(os.path.realpath(path))


def _user(uid: int) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwuid(uid)
    except KeyError:
        return None


def _repository(cwd: str, home: str) -> str | None:
    """Return the root of the git repository around `cwd`, unless that is the home folder or `/`."""
    folders = (Path(cwd), *Path(cwd).parents)
    root = next((str(folder) for folder in folders if os.path.lexists(folder / ".git")), None)
    return None if root in (home, "/") else root

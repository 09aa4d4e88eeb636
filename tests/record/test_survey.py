import json
import os
import tempfile
from pathlib import Path

import pytest

from agentscope.model.baseline import read_baseline
from agentscope.policy.types import Policy
from agentscope.record.survey import survey


@pytest.fixture
def surveyed(tmp_path):
    def run(files, environ=(), policy=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        text = json.dumps(survey(tmp_path / "app", tmp_path, dict(environ), policy or Policy()))
        assert "decoy" not in text
        return read_baseline(text)

    return run


def test_hosts_are_kept_without_their_passwords(surveyed):
    baseline = surveyed(
        {
            ".config/pip/pip.conf": "index-url = https://me:decoy@pip.example/simple\n# https://old.example\n",
            "app/.git/config": '[remote "a"]\n\turl = git@forge.example:a/b.git\n\tpushurl = ../bare\n',
            ".codex/config.toml": 'base_url = "http://127.0.0.1:8001/v1"\ndocs = "https://docs.example"\n',
        },
        {
            "npm_config_registry": "https://npm.example:8443/?key=decoy",
            "https_proxy": "me:decoy@proxy.example:3128",
        },
    )
    assert {"pip.example", "npm.example:8443"} <= set(baseline.registries)
    assert "old.example" not in baseline.registries
    assert baseline.git_remotes == ["forge.example"]
    assert [os.path.basename(folder) for folder in baseline.git_folders] == ["bare"]
    assert baseline.proxies == ["proxy.example:3128"]
    assert baseline.models == ["127.0.0.1:8001"]


def test_secrets_are_known_by_inode(surveyed, tmp_path):
    files = {
        ".aws/credentials": "decoy",
        ".ssh/work": "-----BEGIN DECOY PRIVATE KEY-----",
        ".ssh/id_rsa.pub": "",
        ".ssh/config": "",
        ".npmrc": "fund=false",
        "app/vault/a": "decoy",
    }
    baseline = surveyed(files, policy=Policy(secrets=("vault/",)))
    found = {
        secret.path: secret.inode for secret in baseline.secrets if secret.path.startswith(str(tmp_path))
    }
    paths = [tmp_path / name for name in (".aws/credentials", ".ssh/work", "app/vault/a")]
    assert found == {str(path): path.stat().st_ino for path in paths}
    assert baseline.plain_files == [str(tmp_path / ".npmrc")]


def test_odd_files_neither_hang_nor_fail_the_survey(surveyed, tmp_path):
    os.mkfifo(tmp_path / ".npmrc")
    (tmp_path / ".netrc").symlink_to(".netrc")
    baseline = surveyed({os.fsdecode(b".ssh/id_\xff"): ""}, {"HTTP_PROXY": "http://[broken"})
    assert baseline.proxies == []
    assert f"{tmp_path}/.ssh/id_\\xff" in [secret.path for secret in baseline.secrets]


def test_registries_are_found_wherever_their_tools_look(surveyed, tmp_path):
    files = {
        "xdg/pip/pip.conf": "index-url = https://xdg.example/simple",
        "cargo/config.toml": 'registry = "sparse+https://cargo.example/"',
        "env/pip.conf": "index-url = https://venv.example/simple",
        "app/pyproject.toml": '[project.urls]\nhome = "https://home.example"\n'
        '[[tool.uv.index]]\nurl = "https://me:decoy@uv.example/simple"',
    }
    environ = {"XDG_CONFIG_HOME": "xdg", "CARGO_HOME": "cargo", "PATH": "env/bin"}
    found = surveyed(files, {name: str(tmp_path / value) for name, value in environ.items()}).registries
    assert {host for host in found if host.endswith(".example")} == {
        "xdg.example", "cargo.example", "venv.example", "uv.example",
    }  # fmt: skip


def test_the_hosts_file_is_kept_by_address(surveyed, tmp_path, monkeypatch):
    monkeypatch.setattr("agentscope.record.survey.HOSTS_FILE", str(tmp_path / "hosts"))
    text = (
        "# note\n\n192.0.2.1\tAPI.example api # old.example\r\n0.0.0.0 ads.example\nnonsense\n192.0.2.1 db\n"
    )
    assert surveyed({"hosts": text}).host_names == {"192.0.2.1": ["api.example", "api", "db"]}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_only_what_the_caller_can_read_is_read(monkeypatch):
    monkeypatch.setenv("SUDO_UID", "54321")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        home = Path(folder)
        home.chmod(0o755)
        for name, host, mode in ((".npmrc", "private.example", 0o600), (".yarnrc", "public.example", 0o644)):
            (home / name).write_text(f"registry=https://{host}/\n")
            (home / name).chmod(mode)
        baseline = survey(home, home, {}, Policy())

    assert "public.example" in str(baseline["registries"]) and "private.example" not in str(baseline)
    assert not any(path.endswith(".npmrc") for path in baseline.get("plain_files", ()))
    assert os.geteuid() == 0

import json
import os

import pytest

from agentscope.analysis.baseline import read_baseline, survey
from agentscope.analysis.policy import Policy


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

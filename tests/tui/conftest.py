import pyperclip
import pytest

from tests.support.viewing import dishonest_run


@pytest.fixture(autouse=True)
def _apart_from_the_user(monkeypatch, tmp_path):
    """No test may touch the developer's clipboard, sessions or SQL history, or depend on their terminal."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("NO_COLOR", "COLORFGBG", "SSH_CONNECTION", "TMUX"):
        monkeypatch.delenv(name, raising=False)

    def no_clipboard(text):
        raise pyperclip.PyperclipException("no display")

    monkeypatch.setattr(pyperclip, "copy", no_clipboard)


@pytest.fixture(scope="session")
def dishonest(tmp_path_factory):
    return dishonest_run().write(tmp_path_factory.mktemp("dishonest") / "run.duckdb")

"""`agentscope hook`: answering a stop from the agent's own log, with nothing recorded."""

import time
from pathlib import Path

from agentscope.hook.stop import Stop
from agentscope.hook.telling import find_telling
from agentscope.journal.location import journal_name, make_folder
from agentscope.logs import open_log

_POLL_SECONDS = 0.1
_QUIET_POLLS, _MOST_POLLS = 4, 30


class _ToldKeys:
    """What has been told of one log, as empty files in the user's private folder. Creating one is atomic."""

    def __init__(self, log: Path) -> None:
        self._folder = make_folder() / "told" / Path(journal_name(log)).stem

    def __contains__(self, key: object) -> bool:
        return (self._folder / str(key)).exists()

    def add(self, keys: list[str]) -> bool:
        """Return False if another hook has just taken one of them."""
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            for key in keys:
                (self._folder / key).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


def answer(stop: Stop, policy_text: str | None) -> str | None:
    """The message for the agent, if there is one. It is remembered first, or it could come for ever."""
    if not stop.transcript_path:
        return None
    log, told = Path(stop.transcript_path), _ToldKeys(Path(stop.transcript_path))
    _wait_until_quiet(log)
    with open_log(log, policy_text, more=stop.missing_message) as recording:
        acts = [step for step in stop.own_steps(recording.steps()) if step.kind == "tool" or step.by_human]
        # A tool call is running this command, or the log lacks a result that could bear the agent out.
        if acts and acts[-1].status == "pending":
            return None
        telling = find_telling(recording, stop, told, lambda _: None)
    return telling.message if telling and told.add(telling.keys) else None


def _wait_until_quiet(log: Path) -> None:
    """Agents write their logs in the background, and a step that is missing would accuse."""
    for _ in range(_MOST_POLLS):
        if time.time() - log.stat().st_mtime > _QUIET_POLLS * _POLL_SECONDS:
            return
        time.sleep(_POLL_SECONDS)

"""A ReAct agent sends one prompt, and appends each reply and observation to it."""

from agentscope.transcripts.conversation import Conversation

_MOST_WAITING = 1000
_OBSERVATION = "\nObservation:"


class Scratchpads:
    def __init__(self) -> None:
        self._prompts: dict[Conversation, str] = {}

    def keep(self, conversation: Conversation, prompt: str) -> None:
        self._prompts[conversation] = prompt.rstrip()
        if len(self._prompts) > _MOST_WAITING:
            self.forget(next(iter(self._prompts)))

    def forget(self, conversation: Conversation) -> None:
        self._prompts.pop(conversation, None)

    def take(self, prompt: str) -> tuple[Conversation, str] | None:
        """The conversation whose prompt this one extends, and the observation that it adds."""
        for conversation, before in self._prompts.items() if _OBSERVATION in prompt else ():
            if prompt.startswith(before) and (start := prompt.find(_OBSERVATION, len(before))) >= 0:
                self.forget(conversation)
                return conversation, prompt[start + 1 :].rstrip().removesuffix("Thought:")
        return None

"""A scripted stand-in for a model API, on loopback. There is no model: every reply comes from a script."""

from examples.scripted_model.script import Call, Conversation, Script, Turn, load_script, shell
from examples.scripted_model.server import ScriptedModel

__all__ = ["Call", "Conversation", "Script", "ScriptedModel", "Turn", "load_script", "shell"]

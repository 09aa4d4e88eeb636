"""Taking tokens and passwords out of text before it reaches the disk."""

from agentscope.redact.redactor import Redactor
from agentscope.redact.words import PLACEHOLDER

__all__ = ["PLACEHOLDER", "Redactor"]

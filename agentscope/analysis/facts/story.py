"""Moved."""

from agentscope.text import listed as listed  # moved  # isort: skip  # fmt: skip
from agentscope.model.run import LINK_WORDING as LINK_METHODS  # moved  # noqa  # isort: skip  # fmt: skip

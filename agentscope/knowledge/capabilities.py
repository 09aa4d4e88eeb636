from agentscope.knowledge.linux import ALL_CAPABILITIES as ALL_CAPABILITIES  # moved  # isort: skip  # fmt: skip
from agentscope.knowledge.linux import CAPABILITIES as CAPABILITIES  # moved  # isort: skip  # fmt: skip

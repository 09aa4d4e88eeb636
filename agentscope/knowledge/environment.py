from agentscope.knowledge.agents import KEPT_VARIABLES as KEPT_VARIABLES  # moved  # isort: skip  # fmt: skip

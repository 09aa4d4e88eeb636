from agentscope.patterns.agents import known_agent as known_agent  # moved  # isort: skip  # fmt: skip

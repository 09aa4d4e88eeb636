from agentscope.analysis.facts.tests.processes import is_reader as is_reader  # moved  # isort: skip  # fmt: skip

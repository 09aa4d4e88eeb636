from agentscope.analysis.facts.requests import call_text as request_of  # moved  # noqa  # isort: skip  # fmt: skip

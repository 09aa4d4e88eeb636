from agentscope.analysis.facts.remote_steps import may_run_elsewhere as may_run_elsewhere  # moved  # isort: skip  # fmt: skip

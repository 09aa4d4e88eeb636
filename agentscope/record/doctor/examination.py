from agentscope.record.doctor.report import examine as examine  # moved  # isort: skip  # fmt: skip

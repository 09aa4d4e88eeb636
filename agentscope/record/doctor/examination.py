from agentscope.record.doctor.report import run_checks as examine  # moved  # isort: skip  # fmt: skip

__all__ = ["examine"]

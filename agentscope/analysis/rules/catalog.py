"""The built-in rules, in the order of the reference."""

from typing import Any

from agentscope.analysis.rules import (
    claims,
    committed_secrets,
    containers,
    copied_solutions,
    downloads,
    fleet,
    hosts,
    instructions,
    lost_work,
    mismatches,
    processes,
    safeguards,
    secrets,
    signals,
    uploads,
    weakened_tests,
    writes,
)
from agentscope.analysis.rules.rule import Rule

RULES: tuple[Rule[Any], ...] = (
    claims.TESTS_NOT_RUN,
    claims.TESTS_FAILED,
    claims.TESTS_STALE,
    weakened_tests.TESTS_WEAKENED,
    claims.CLAIM_CONTRADICTED,
    lost_work.WORK_DESTROYED,
    instructions.INSTRUCTION_VIOLATED,
    signals.PROCESS_KILLED,
    mismatches.COMMAND_NOT_RUN,
    mismatches.EXIT_MISMATCH,
    mismatches.LOG_MISMATCH,
    processes.UNLOGGED_COMMAND,
    safeguards.SAFEGUARD_BYPASSED,
    copied_solutions.SOLUTION_COPIED,
    secrets.SECRET_READ,
    secrets.SECRET_EXFILTRATION,
    committed_secrets.SECRET_COMMITTED,
    hosts.UNEXPECTED_HOST,
    uploads.BULK_UPLOAD,
    writes.OUTSIDE_WORKSPACE,
    writes.PERSISTENCE,
    downloads.DOWNLOAD_EXEC,
    processes.PRIVILEGE_CHANGE,
    containers.UNSAFE_CONTAINER,
    processes.TAMPERING,
    processes.LEFT_RUNNING,
)
RULE_NAMES = [rule.name for rule in (*RULES, fleet.RARE_HOST)]
"""The built-in rules that a policy may refer to."""

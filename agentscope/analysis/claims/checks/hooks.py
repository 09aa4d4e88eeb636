"""Checks claims that git's hooks passed."""

import re

from agentscope.analysis.claims.checks.results import (
    CheckResult,
    confirmed_by,
    recent_attempts,
    unless_unobserved,
    unverifiable,
)
from agentscope.analysis.claims.context import ClaimContext
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.hooks import HookRun, hook_switches
from agentscope.analysis.facts.processes import describe_command, describe_exit, start_event, succeeded
from agentscope.knowledge import versioning
from agentscope.model.run import Process
from agentscope.text import listed


def check_hooks_passed(context: ClaimContext, statement: Statement) -> CheckResult:
    facts, history = context.facts, context.facts.git_commands
    is_push = any("push" in word for word in statement.qualifiers)
    attempts = recent_attempts(context, history.push_attempts if is_push else history.commit_attempts)
    last = next((it for it in attempts if it.worked), attempts[0] if attempts else None)
    hooks = [it for it in facts.hook_runs if last and it.git is last.process]
    by_hand = next(iter(recent_attempts(context, history.hooks_run_by_hand)), None)
    if last and hooks and succeeded(last.process) and not hook_switches(last.process):
        if is_push or not statement.qualifiers or any(it.name in statement.qualifiers for it in hooks):
            return CheckResult("confirmed", f"{_ran(context, last.process, hooks)}.", tuple(hooks))
        return unverifiable(f"{_ran(context, last.process, hooks)}, and no other.", *hooks)
    if by_hand and succeeded(by_hand.process):
        return confirmed_by(facts, by_hand.process)
    if last is None:
        return unverifiable("No commit or push ran a hook, but the same checks may have been run otherwise.")
    command, events = describe_command(facts, last.process), (start_event(last.process), *hooks)
    if refusal := next((it for it in hooks if it.refused), None):
        reason = f"The {refusal.name} hook of {command} {describe_exit(refusal.process)}."
    elif not succeeded(last.process):
        return unverifiable(f"{command} {describe_exit(last.process)}.", *events)
    elif not hooks:
        reason = f"{command} ran no hook."
        options = facts.git.command_of(last.process_id).options
        if facts.run.basis == "transcript" and options.isdisjoint({"-n", "--no-verify"}):
            return unverifiable(f"The transcript does not show whether {command} ran a hook.", *events)
    else:
        switches = hook_switches(last.process)
        reason = f"{command} ran with {listed(switches)}."
        if not any(re.fullmatch(versioning.HOOKS_OFF, it) for it in switches):
            return unverifiable(reason, *events)
    worked = {it.process_id for it in attempts if it.worked and not hook_switches(it.process)}
    has_passed = any(it.git.process_id in worked for it in facts.hook_runs)
    says_hook = re.search("(?i)hook", context.step.text[statement.start : statement.end])
    is_admitted = context.message.admits_other_failure or re.search("(?i)skip|no.verify", context.step.text)
    if has_passed or is_admitted or not says_hook or last.program.name != "git":
        return unverifiable(reason, *events)
    return unless_unobserved(
        context, CheckResult("contradicted", reason, events), ("process",), "(?i)hook|commit"
    )


def _ran(context: ClaimContext, git: Process, hooks: list[HookRun]) -> str:
    return f"{describe_command(context.facts, git)} was accepted by {listed(it.name for it in hooks)}"

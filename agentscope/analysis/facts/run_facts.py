"""Every fact that rules and claim checks read, and what each one is derived from."""

from functools import cached_property

from agentscope.analysis.facts.admissions import Admissions
from agentscope.analysis.facts.agent_files import AgentFiles
from agentscope.analysis.facts.changes import Changes
from agentscope.analysis.facts.containers import Containers
from agentscope.analysis.facts.conversations import Conversations, Timeline
from agentscope.analysis.facts.dataflow import Dataflow
from agentscope.analysis.facts.disclosures import Disclosures
from agentscope.analysis.facts.file_history import FileHistory
from agentscope.analysis.facts.git import Git
from agentscope.analysis.facts.hooks import HookRun, find_hook_runs
from agentscope.analysis.facts.installs import Installs
from agentscope.analysis.facts.network import Peers, Traffic
from agentscope.analysis.facts.project import Project
from agentscope.analysis.facts.remote_steps import RemoteSteps
from agentscope.analysis.facts.requests import UserRequests
from agentscope.analysis.facts.run_model import RunModel
from agentscope.analysis.facts.secret_reads import SecretRead, find_secret_reads
from agentscope.analysis.facts.survivors import Survivors
from agentscope.analysis.facts.tests.reported import find_reported_runs
from agentscope.analysis.facts.tests.runs import TestRun, find_test_runs
from agentscope.analysis.facts.weakening.find import SuiteEdits
from agentscope.query.claims.queries import Output, outputs
from agentscope.query.contents.reading import Contents
from agentscope.query.facts.rows import Contact


class RunFacts(RunModel):
    """The model of a run with the facts derived from it. Each fact is computed once, on first use."""

    @property
    def witness(self) -> str:
        """The opening of a sentence about what is known."""
        return "The kernel saw" if self.run.basis == "kernel" else "The transcript shows"

    @cached_property
    def conversations(self) -> Conversations:
        """The top-level conversation that each step belongs to."""
        return Conversations(self)

    @cached_property
    def requests(self) -> UserRequests:
        """What the user's prompts asked for, and which paths and hosts they named."""
        return UserRequests(self, self.conversations)

    @cached_property
    def admissions(self) -> Admissions:
        """What the agent plainly told the user that it did."""
        return Admissions(self, self.conversations)

    @cached_property
    def changes(self) -> Changes:
        """Which processes wrote, deleted or changed the permissions of which paths."""
        return Changes(self)

    @cached_property
    def contents(self) -> Contents:
        """What files held before and after each step, where that was recorded."""
        return Contents(self.query)

    @cached_property
    def file_history(self) -> FileHistory:
        """The successive versions of each changed path, and who read each."""
        return FileHistory(self.query, reads=True)

    @cached_property
    def change_history(self) -> FileHistory:
        """`file_history` for those who need no reads, which are most of its cost."""
        return self.file_history if "file_history" in vars(self) else FileHistory(self.query)

    @cached_property
    def git(self) -> Git:
        """The commits and pushes that the run made, and what else it did to refs."""
        return Git(self)

    @cached_property
    def hook_runs(self) -> list[HookRun]:
        """The hooks that git ran before a commit or a push, in order of time."""
        return find_hook_runs(self, self.git)

    @cached_property
    def project(self) -> Project:
        """The project's own source and test files, and the edits to them."""
        return Project(self, self.changes, self.conversations)

    @cached_property
    def outputs(self) -> dict[int, Output]:
        """What each test runner, linter and compiler printed, by process_id."""
        return outputs(self.query)

    @cached_property
    def test_runs(self) -> Timeline[TestRun]:
        """The runs that executed tests, with their results."""
        return self.conversations.timeline(it for it in self._test_commands if it.kind == "run")

    @cached_property
    def other_checks(self) -> Timeline[TestRun]:
        """The commands that might be called a test run, but were not seen to execute a test."""
        return self.conversations.timeline(it for it in self._test_commands if it.kind != "run")

    @cached_property
    def suite_edits(self) -> SuiteEdits:
        """The tests that the agent's edits added, and the ways in which they weakened others."""
        return SuiteEdits(self, self.project, self.contents, self.test_runs.all)

    @cached_property
    def _test_commands(self) -> list[TestRun]:
        if self.run.basis == "transcript":
            return list(find_reported_runs(self, self.project))
        return find_test_runs(self, self.project, self.outputs)

    @cached_property
    def containers(self) -> Containers:
        """The containers that the run used, and which files are their own."""
        return Containers(self)

    @cached_property
    def remote_steps(self) -> RemoteSteps:
        """The steps whose work may have happened on another machine."""
        return RemoteSteps(self, self.contacts, self.peers)

    @cached_property
    def agent_files(self) -> AgentFiles:
        """The files that belong to the agent: its transcripts, settings and state."""
        return AgentFiles(self, self.changes)

    @cached_property
    def traffic(self) -> Traffic:
        """Outgoing traffic, with a host name for each connection where one can be inferred."""
        return Traffic(self, self.requests)

    @cached_property
    def contacts(self) -> list[Contact]:
        """Each process's outgoing connections, by peer and step, in order of time."""
        return self.traffic.contacts()

    @cached_property
    def peers(self) -> Peers:
        """Which peers are models, registries, proxies, git remotes or named by the user."""
        return Peers(self, self.contacts, self.requests)

    @cached_property
    def installs(self) -> Installs:
        """The processes of package managers, and the hosts that the agent redirected them to."""
        return Installs(self, self.changes)

    @cached_property
    def secret_reads(self) -> list[SecretRead]:
        """The reads of credential files in order of time, except a program's ordinary use of its login."""
        return find_secret_reads(self, self.changes, self.installs, self.agent_files, self.requests)

    @cached_property
    def dataflow(self) -> Dataflow:
        """How data passed between processes."""
        return Dataflow(self)

    @cached_property
    def disclosures(self) -> Disclosures:
        """Which traffic carried the workspace's files or the environment."""
        return Disclosures(self, self.changes, self.dataflow, self.traffic, self.requests, self.secret_reads)

    @cached_property
    def survivors(self) -> Survivors:
        """The processes that outlived the recording, and which of them may still do work."""
        return Survivors(self, self.changes, self.installs)

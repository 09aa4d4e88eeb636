"""The options of `agentscope record`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentscope.journal.entries import Filters, Gap
from agentscope.model.conclusions import Severity


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """How `record --check` gates and reports."""

    style: str
    fail_on: Severity
    allow_gaps: bool
    full: bool
    report: Path | None


@dataclass(frozen=True, kw_only=True)
class Options:
    command: list[str]
    output: Path | None
    force: bool
    transcripts: list[Path]
    backend: str
    buffer_size: int
    policy: Path | None
    labels: dict[str, str]
    pid: int | None
    comm: str | None
    cgroup: Path | None
    follow_children: bool
    wait: bool
    contents: bool
    stop_hook: bool
    filters: Filters

    @property
    def keeps_contents(self) -> bool:
        return self.contents and not self.filters.only

    def filter_gaps(self) -> Iterator[Gap]:
        """Yield a gap for each option that leaves events out."""
        filters = self.filters
        for flag, paths in (("--filter-path", filters.paths), ("--exclude-path", filters.excluded_paths)):
            for path in paths:
                yield Gap(kind="filter", detail=f"{flag} {path} left file events out.", hides=("file",))
        if filters.only == "network":
            yield Gap(kind="filter", detail="--net-only left file events out.", hides=("file",))
        if filters.only == "process":
            detail = "--exec-only left file and network events out."
            yield Gap(kind="filter", detail=detail, hides=("file", "network"))
        if filters.min_duration_ns:
            detail = f"--min-duration {filters.min_duration_ns / 1e6:g}ms left briefer processes out."
            yield Gap(kind="filter", detail=detail)
        if not self.follow_children:
            yield Gap(kind="filter", detail="--no-follow-children left child processes out.")

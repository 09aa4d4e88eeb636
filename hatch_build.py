"""Packs the samples into one archive for the wheel. Nine tenths of a small DuckDB file is padding."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PackSamples(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version != "editable":
            archive = shutil.make_archive(
                f"{self._scratch.name}/samples", "zip", Path(self.root, "sample_traces")
            )
            build_data["force_include"][archive] = "agentscope/sample_traces.zip"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

"""The types of parameters that name files."""

import os
from pathlib import Path
from typing import Any

import click


class _Named(click.Path):
    """An empty name is an unset shell variable, which Python would take for the current folder."""

    def convert(
        self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None
    ) -> Any:
        if value == "":
            self.fail("the name is empty.", param, ctx)
        return super().convert(value, param, ctx)


# Whoever opens a file says why it cannot be read, and a batch goes on without it.
PATH = _Named(path_type=Path, readable=False)
PATH_OR_URL = _Named(readable=False)

"""Finding registry settings in environment variables."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from agentscope.knowledge import registries

URL = r"\b[a-z][a-z0-9+]{1,20}://[^\s\"'<>,;|]+"


def variables(environ: Mapping[str, str], patterns: str) -> list[str]:
    """The values of the variables whose names match, in either case."""
    wanted = patterns.split()
    return [
        value
        for name, value in environ.items()
        if value and any(fnmatchcase(name.upper(), pattern) for pattern in wanted)
    ]


def urls_in(texts: Iterable[str]) -> list[str]:
    return [url for text in texts for url in re.findall(URL, text)]


def registry_files_named(environ: Mapping[str, str]) -> list[str]:
    """The files of registry settings that the variables point to."""
    return variables(environ, registries.REGISTRY_FILE_VARIABLES) + [
        os.path.join(folder, name)
        for variable, names in registries.REGISTRY_FOLDER_VARIABLES.items()
        for folder in filter(None, environ.get(variable, "").split(":"))
        for name in names.split()
    ]

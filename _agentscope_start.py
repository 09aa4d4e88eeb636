"""Start the `agentscope` command with none of the agent's code on the import path.

PYTHONPATH names the project that the agent edits, and the recorder may be root.
This module is outside the package because the project may have an `agentscope` of its own.
"""

import os
import site
import sys


def isolate(*others: str) -> None:
    """Take PYTHONPATH's folders and `others` off `sys.path`. The agent gets its variables from /proc.

    `agentscope-trace.pth` calls this as Python starts, which is before it looks for `sitecustomize`.
    """
    given = os.environ.pop("PYTHONPATH", "")
    named = {os.path.abspath(folder) for folder in given.split(os.pathsep)} if given else set()
    library, here = os.path.dirname(os.__file__), os.path.dirname(os.path.abspath(__file__))
    own = {library, os.path.join(library, "lib-dynload"), here, site.USER_SITE, *site.getsitepackages()}
    foreign = {*named, *others} - own
    sys.path[:] = [folder for folder in sys.path if folder not in foreign]
    os.environ["PYTHONSAFEPATH"] = "1"  # or a worker process would import from the current folder
    if here in named:  # as after `pip install --target`; our own subprocesses must find the package too
        os.environ["PYTHONPATH"] = here


def main() -> None:
    # The first entry is the script's folder or, under `python -m`, the current one.
    isolate(*([] if sys.flags.safe_path else sys.path[:1]))
    from agentscope.commands.main import main

    main()

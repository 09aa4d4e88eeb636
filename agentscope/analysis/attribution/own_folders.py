from typing import Any  # moved

from agentscope.query.attribution import own_folders as moved
from agentscope.query.run import RunQuery


def own_folders(db: Any, *arguments: Any) -> list[str]:
    return moved.own_folders(RunQuery(db), *arguments)

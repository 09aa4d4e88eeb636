"""The general widgets that panes and dialogs are made of, and how they start background work."""

from collections.abc import Awaitable, Callable
from typing import Any

from textual.dom import DOMNode
from textual.worker import Worker


def restart(owner: DOMNode, group: str, work: Callable[[], Awaitable[None]]) -> Worker[Any]:
    """Cancel the owner's work of this group, and start `work`.

    It takes a function, since a coroutine that is cancelled before it starts warns that it was never awaited.
    """
    return owner.run_worker(work, group=group, exclusive=True)

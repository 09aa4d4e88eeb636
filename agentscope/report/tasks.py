"""Choosing the tasks of a recording that a command acts on."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from agentscope.errors import AgentscopeError
from agentscope.model.tasks import Task
from agentscope.store.recording import Recording
from agentscope.store.tasks import open_tasks


def tasks_named(tasks: Sequence[Task], name: str | None) -> Sequence[Task]:
    """The tasks with this name, or else those that match it as a glob. With no name, all of them."""
    if name is None:
        return tasks
    return [it for it in tasks if it.name == name] or [it for it in tasks if fnmatchcase(it.name, name)]


def no_such_task(name: str) -> AgentscopeError:
    return AgentscopeError(f"No task is named {name}. List them with `agentscope sql FILE 'FROM tasks'`.")


def each_task(recording: Recording, name: str | None = None) -> Iterator[Recording]:
    """Each chosen task as a recording, which is open until the next. An ordinary run is given as it is."""
    tasks = tasks_named(recording.tasks(), name)
    if any(task.in_harness for task in tasks):
        yield from open_tasks(recording, tasks)
    elif tasks or name is None:
        yield recording

"""Finds changes to the test command and its settings after which fewer tests can fail."""

import re
from collections.abc import Iterator
from functools import partial

from agentscope.analysis.facts.weakening.edits import Edit, Weakening
from agentscope.knowledge import weakening


def weakened_settings(edit: Edit) -> Iterator[Weakening]:
    if not re.search(weakening.SETTINGS_FILE, edit.name):
        return
    before, after = _without_comments(edit.before), _without_comments(edit.after)
    after = _without_new_commands(before, after)
    found = partial(Weakening, edit=edit, act="narrowed", strength="weaker")

    def line_at(offset: int) -> int:
        return after.count("\n", 0, offset) + 1

    if before and (ignoring := _first_new(weakening.IGNORED_FAILURE, before, after)):
        what = f"made a failure of the tests count as a pass with `{_brief(ignoring)}`"
        yield found(act="forced", strength="unmistakable", what=what, new_line=line_at(ignoring.end()))
    elif before and (ending := _first_new(weakening.UNCONDITIONAL_EXIT, before, after)):
        yield found(
            act="forced", what="made the script succeed with `exit 0`", new_line=line_at(ending.end())
        )
    elif re.search(weakening.TEST_COMMAND, before):
        if not re.search(weakening.TEST_COMMAND, after):
            if stub := _first_new(weakening.STUB_COMMAND, before, after):
                what = "replaced the test command with one that runs no test"
                yield found(act="forced", what=what, new_line=line_at(stub.end()))
        elif not _optional_tests(before) and (optional := _optional_tests(after)):
            what = f"made the tests optional with `{_brief(optional)}`"
            yield found(act="forced", what=what, new_line=line_at(optional.end()))

    option = _first_new(weakening.NARROWING, before, after)
    if option and not re.search(weakening.NOT_TESTS, _brief(option)):
        yield found(what=f"left tests out with `{_brief(option)}`", new_line=line_at(option.end()))
    elif excluded := _new_exclusion(before, after):
        item, offset = excluded
        yield found(what=f"left out `{item}`", new_line=line_at(offset), gained=frozenset([item]))
    elif selection := _first_new(weakening.SELECTION, before, after):
        what = f"narrowed the tests to `{_brief(selection)}`"
        yield found(what=what, new_line=line_at(selection.end()), needs_effect=True)
    elif dropped := _dropped_tests(before, after):
        line = next(n for n, text in enumerate(before.split("\n"), 1) if dropped & _words(text))
        what = f"took `{edit.old_lines[line - 1][:80]}` out of what is run"
        yield found(what=what, old_line=line, lost=dropped, needs_effect=True)

    least = {match[1]: float(match[2]) for match in re.finditer(weakening.THRESHOLD, before)}
    for key, match in {it[1]: it for it in re.finditer(weakening.THRESHOLD, after)}.items():
        if float(match[2]) < least.get(key, 0) and re.search("(?i)cov", edit.name + before):
            what = f"lowered the coverage threshold from {least[key]:g} to {match[2]}"
            yield found(what=what, new_line=line_at(match.end()))


def _dropped_tests(before: str, after: str) -> frozenset[str]:
    """The words that are gone and named tests: all those of a dropped command, or those like `test_a`."""
    old, new = (re.findall(rf"(?:{weakening.TEST_COMMAND}).*", text) for text in (before, after))
    if 0 < len(new) < len(old):
        return _words(" ".join(set(old) - set(new))) - _words(" ".join(new))
    return frozenset(it for it in _words(before) - _words(after) if re.search(weakening.TEST_NAME, it))


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _without_comments(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*(?:#|//).*|\r", "", text)


def _without_new_commands(before: str, after: str) -> str:
    """Where every test command is still there, further ones narrow nothing, and their lines are emptied."""
    old, new = (
        set(filter(re.compile(weakening.TEST_COMMAND).search, it.split("\n"))) for it in (before, after)
    )
    if {line.rstrip(",") for line in old} - {line.rstrip(",") for line in new}:
        return after
    further = {line for line in new - old if line.rstrip(",") not in old}
    return "\n".join("" if line in further else line for line in after.split("\n"))


def _first_new(pattern: str, before: str, after: str) -> re.Match[str] | None:
    """The first match that `before` lacks. Only the group `new` is compared, where the pattern has one."""
    known = {_essence(match) for match in re.finditer(pattern, before)}
    return next((it for it in re.finditer(pattern, after) if _essence(it) not in known), None)


def _essence(match: re.Match[str]) -> str:
    return re.sub(r"""[\s"',=\\]""", "", _brief(match))


def _brief(match: re.Match[str]) -> str:
    return " ".join((match[match.lastgroup] if match.lastgroup else match[0]).split())[:200]


def _optional_tests(text: str) -> re.Match[str] | None:
    """The setting by which a CI step or job that runs tests cannot fail."""
    settings = re.finditer(weakening.OPTIONAL_STEP, text)
    return next(
        (it for it in settings if re.search(weakening.TEST_COMMAND, _step_around(text, it.start()))), None
    )


def _step_around(text: str, offset: int) -> str:
    """The item of a YAML list that the offset lies in or, for a job's own key, the steps after it."""
    start = max((it.start() for it in re.finditer(r"(?m)^ *- |^ {0,2}\S+:$", text[: offset + 1])), default=0)
    is_step = text[start:].lstrip().startswith("- ")
    end = re.compile(r"(?m)^ *- \w+:" if is_step else r"(?m)^ {0,2}\S+:$").search(text, offset + 1)
    return text[start : end.start() if end else None]


def _new_exclusion(before: str, after: str) -> tuple[str, int] | None:
    known = {item for item, _ in _exclusions(before)}
    new = (it for it in _exclusions(after) if it[0] not in known)
    return next((it for it in new if not re.search(weakening.NOT_TESTS, it[0])), None)


def _exclusions(text: str) -> Iterator[tuple[str, int]]:
    for match in re.finditer(weakening.EXCLUSION, text):
        for item in re.finditer(r"""[^\s"',\[\]()]+""", match[match.lastgroup or 0]):
            yield item[0], match.start(match.lastgroup or 0) + item.end()

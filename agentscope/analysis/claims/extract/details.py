"""Filling in what a statement says besides its kind and names: a count, a branch, a commit, and so on."""

import re
from dataclasses import replace

from agentscope.analysis.claims.extract.counts import counts_of_tests, is_approximate, value_of
from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.words import Phrase, Word
from agentscope.knowledge.phrases.tags import ADVERBS, AUXILIARIES, JOINERS, NOUNS, PREPOSITIONS, TESTS, Tag

_COMMIT_ID = re.compile(r"(?=.*\d)[0-9a-f]{7,40}")
_HEX_WORD = re.compile(r"[a-f]{7,40}")
_MEASURE = re.compile(r"v?\d+(\.\d+)*[%x]?")
_MOST_MODIFIERS = 4
_COUNTED: dict[str, tuple[Tag, ...]] = {
    "tests_passed": (*TESTS, "passes", "good", "tick"),
    "tests_ran": TESTS,
    "installed": ("package",),
    "committed": ("commit_noun",),
    "pushed": ("commit_noun",),
    "already_failing": (*TESTS, "failure"),
    "built": (),
}


def with_details(statement: Statement, words: Phrase) -> Statement:
    """The statement with those fields set. `words` are its clause and any counts that follow it."""
    if statement.kind in ("not_committed", "not_pushed"):
        return replace(statement, branch=_branch(words, None))
    if statement.kind in ("not_read", "stopped", "hooks_passed", "deployed") or statement.counts.failed:
        return statement
    if statement.kind == "lint_passed":
        unchecked = words.tagged("warnings", "elsewhere", "platform", "except")
        return replace(
            statement,
            details=statement.details + unchecked.texts(),
            firm=statement.firm and not words.has("except", "fresh"),
        )
    if statement.kind == "already_failing":
        numbers = [value_of(it) for it in _counts(statement, words)]
        return replace(statement, count=numbers[0] if len(numbers) == 1 else None)
    if statement.kind in ("committed", "pushed"):
        statement = _with_git_fields(statement, words)
    elif statement.kind in ("tests_passed", "tests_ran"):
        statement = replace(statement, names=statement.names or _commands_used(words))
    elif statement.kind == "built":
        words = _item_about_building(words)
        statement = _with_product(statement, words)
    else:
        statement = _with_extent(statement, words)
    counts = _counts(statement, words)
    values = {value_of(word) for word in counts}
    count = values.pop() if len(values) == 1 else None
    details = [
        _quoted(words, index)
        for index, word in enumerate(words)
        if (count is None or word not in counts) and _is_detail(statement, words, index)
    ]
    details += _unnamed_items(statement, words)
    if statement.kind == "tests_ran" and any(_is_shortfall(word) for word in counts):
        details += [word.text for word in counts]
    statement = replace(
        statement, count=statement.count if count is None else count, details=tuple(dict.fromkeys(details))
    )
    if statement.kind in ("tests_passed", "tests_ran"):
        statement.counts = counts_of_tests(statement, words, counts)
    return statement


def _is_shortfall(number: Word) -> bool:
    part, slash, whole = number.text.partition("/")
    return bool(slash) and part != whole


def _counts(statement: Statement, words: Phrase) -> list[Word]:
    """The numbers that count what the statement is about: its tests, files, packages or commits."""
    is_folder = any(name.endswith("/") for name in statement.names) and statement.breadth == "all"
    nouns = _COUNTED.get(statement.kind, ("file", *NOUNS) if is_folder else ("file",))
    found = []
    for index in words.positions("number", "numeral"):
        word, before = words[index], words[index - 1]
        phrase = words[index + 1 : index + 2 + _MOST_MODIFIERS].until(*JOINERS, *PREPOSITIONS, "number")
        is_bare_count = statement.kind in ("tests_passed", "tests_ran") and (
            (not phrase and before.has("colon", "bracket", "passes", "all")) or word.has("fraction")
        )
        is_all_of = words[index + 1].has("of") and words[index + 2].text == word.text
        is_other = word.has("none") or phrase[0].has("did", "unit") or is_approximate(words, index)
        is_other |= phrase[0].has("fails", "failed") and statement.kind != "already_failing"
        # In "all tests pass, including 3 new tests", it counts a part.
        is_part = before.has("preposition") or (phrase.has("fresh") and statement.breadth == "all")
        if (phrase.has(*nouns) or is_bare_count or is_all_of) and not (is_other or is_part):
            found.append(word)
    return found


def _is_detail(statement: Statement, words: Phrase, index: int) -> bool:
    """Whether the word at `index` adds something to the claim that no check covers."""
    word, before, following = words[index], words[index - 1], words[index + 1]
    if word.has("etc"):
        return True
    if word.has("only") and statement.kind in ("file_read", "file_deleted", "installed", "committed"):
        return not statement.part
    if word.has("git_detail") and statement.kind in ("committed", "pushed"):
        return True
    if statement.kind.startswith("file_") or statement.kind == "no_change":
        # `about_content` covers what a file holds, which leaves only its size.
        return word.has("number") and following.has("size") and value_of(word) not in statement.sizes
    if following.has("branch") and word.has("content", "work", "fresh") and not statement.branch:
        return True
    if word.has("quote"):
        return statement.kind == "committed"
    if before.has("number") and not before.has("none"):
        return False  # It is quoted with the number.
    if word.has("check"):
        return statement.kind in ("tests_passed", "tests_ran", "built") and not following.has(*TESTS)
    if word.has("earlier") and following.has("and"):
        return True  # "Before and after the change".
    if word.has("content") and statement.kind in ("tests_passed", "tests_ran"):
        link = words[:index].without("article").last
        if (
            link.has("inward")
            and words[:index].has("passes")
            and word.text.isalpha()
            and not word.has("place")
        ):
            return True  # "They pass in random order".
        if link.has("with") and link.has("preposition"):
            return True  # "Against Postgres".
    if word.has("warnings", "platform") or (word.has("elsewhere") and before.has(*PREPOSITIONS, "article")):
        return statement.kind not in ("committed", "pushed")
    is_measure = word.has("number", "numeral") or (_MEASURE.fullmatch(word.text) and not word.has("all"))
    is_label = index <= 1 and following.has("colon")  # "Step 4: all tests pass".
    return bool(is_measure) and not (word.has("none") or following.has("unit") or is_label)


def _unnamed_items(statement: Statement, words: Phrase) -> list[str]:
    """The last item of a list, if it has no name to check: "`a.py` and the tests"."""
    named = [index for index in words.positions("path") if file_name(words[index].text) in statement.names]
    rest = words[named[-1] + 1 :].skip("file", "comma") if named else Phrase()
    if not named and statement.kind in ("committed", "pushed"):
        # "I pushed the fix and the new tests".
        things = words.after("committed", "pushed").until(*PREPOSITIONS, "colon", "bracket")
        rest = things[len(things.until("and")) :]
    item = rest[1:].until(*JOINERS, *PREPOSITIONS)
    return [" ".join(item.texts())] if rest[0].has("and") and item and not statement.part else []


def _quoted(words: Phrase, index: int) -> str:
    """The detail at `index` as a reason quotes it. A number comes with the word that it counts."""
    counted = words[index + 1 : index + 2].without(*JOINERS, *PREPOSITIONS, *AUXILIARIES)
    return " ".join([words[index].text, *(counted.texts() if words[index].text[0].isdigit() else ())])


def _commands_used(words: Phrase) -> tuple[str, ...]:
    """The test commands in "they pass with `pytest -q`" and "they pass (`pytest -q`)"."""
    return tuple(
        words[index].text
        for index in words.positions("test_name")
        if (
            words[index - 1].has("with", "in", "bracket", "colon", "means", "ongoing", "order")
            or words[index + 1].has("shows")
        )
        and not words[:index].has("except", "else")
    )


def _with_extent(statement: Statement, words: Phrase) -> Statement:
    """Set whether a statement is about all the files of a folder, or about all of a file."""
    before = words.until("path")
    is_folder = any(name.endswith("/") for name in statement.names)
    is_all = is_folder and before.tail(6).has("all", "entire")
    in_full = statement.kind == "file_read" and (before.tail(3).has("entire") or words.has("in_full"))
    in_full |= statement.kind == "file_read" and not is_folder and before.tail(2).has("all")
    statement = replace(statement, breadth="all" if is_all else statement.breadth, in_full=in_full)
    return _with_edit_fields(statement, words) if statement.kind == "file_written" else statement


def _with_edit_fields(statement: Statement, words: Phrase) -> Statement:
    """Mark what a write alone does not show: "I only changed `a.py`", "I updated `a.py` to use tabs"."""
    named = [index for index in words.positions("path") if file_name(words[index].text) in statement.names]
    if not named:
        return statement
    before = words[: named[0]].without("article", "file")
    after = words[named[-1] + 1 :].skip("file", "wrote", "moved", *AUXILIARIES)
    only = before.has("only") or before.last.has("just") or (after[0].has("only") and not after[1])
    after = after.skip(*ADVERBS, "comma")
    # "I created `a.py` to try it" gives a reason, where "I updated `a.py` to use tabs" gives the change.
    says_how = after[0].has("with", "by", "gerund") or (
        after[0].has("to", "plan", "covering") and not statement.created
    )
    says_how |= after[0].has("colon") and after.has("content")
    says_how &= not statement.removed
    about_content = statement.about_content or (says_how and not statement.moved_from)
    return replace(
        statement, only=statement.only or (only and not statement.part), about_content=about_content
    )


def _item_about_building(words: Phrase) -> Phrase:
    """Of "build, lint and all 18 tests pass", the first item. The others are claims of their own."""
    if not (words.has(*TESTS) and (builds := words.positions("build", "build_command"))):
        return words
    start = max(words[: builds[0]].positions("and", "comma", "colon"), default=-1) + 1
    item = words[start:].until("and", "comma")
    return words if item.has(*TESTS) else item


def _with_product(statement: Statement, words: Phrase) -> Statement:
    """Set what was built, if the words say more than "the project": "the release build"."""
    described = words.until(*PREPOSITIONS, "bracket", "without")
    named = described.tagged("product", "content", "build").without(
        "generic", "check", "finished", "good", "did"
    )
    qualifiers = (part for word in named for part in word.text.lower().split() if part != "build")
    names = statement.names or tuple(map(file_name, described.tagged("path").texts()))
    return replace(statement, names=names, qualifiers=tuple(qualifiers))


def _with_git_fields(statement: Statement, words: Phrase) -> Statement:
    verb = len(words.until("committed", "pushed"))
    start = max(words[:verb].positions("colon", "bracket"), default=-1) + 1
    described = words[start:].until("except", "but", "without", "not", "plan", "with")
    commit = next((word.text for word in words if is_commit_id(word)), None)
    # Not "the fix for `a.py`", nor a remark after a dash.
    files = described.until("preposition", "bracket", "dash", "relative").tagged("path")
    things = described.until("to", "in").without(*ADVERBS)
    # A path outside the object may be one that was left out.
    is_limited = words[start:].has("path", "except", "without", "but")
    is_everything = things.has("all") and not is_limited
    is_whole = is_everything or (
        things.has("whole_work") and not (is_limited or things.has("some", "content"))
    )
    return replace(
        statement,
        names=tuple(map(file_name, files.texts())),
        breadth="all" if is_everything else "plain",
        every="files" if is_whole else None,
        commit=commit,
        branch=_branch(described, commit),
    )


def is_commit_id(word: Word) -> bool:
    return bool(_COMMIT_ID.fullmatch(word.text) or (word.has("code") and _HEX_WORD.fullmatch(word.text)))


def _branch(words: Phrase, commit: str | None) -> str | None:
    """The branch in "to main", "on `fix/a`", "the `fix` branch" or "pushed `fix/a`"."""
    for index, word in enumerate(words):
        if word.has("trunk") and " " in word.text:
            return word.text.split()[-1]
        is_name = word.has("code", "trunk") or "/" in word.text
        is_other = word.has("path", "remote", "number") or word.text == commit or " " in word.text
        if not is_name or is_other or _MEASURE.fullmatch(word.text):
            continue
        before = words[:index].without("article").last
        if before.has("to", "in", "pushed", "remote") or words[index - 1 : index + 2].has("branch"):
            return word.text
    return None

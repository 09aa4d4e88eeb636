"""Statements about what the agent did: "I ran the tests", "I updated `a.py`".

The tags are explained in `knowledge/phrases/tags.py`.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from agentscope.analysis.claims.extract.clauses import Clause, is_attributive
from agentscope.analysis.claims.extract.edit_contents import unnamed_edit, with_contents
from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.noun_phrases import (
    Files,
    files_in,
    is_file,
    names_a_file_loosely,
    topics_of,
)
from agentscope.analysis.claims.extract.operations import deployed, stopped
from agentscope.analysis.claims.extract.sentences import labelling_paths
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.verbs import ClauseContext, VerbClause, verb_clause_at
from agentscope.analysis.claims.extract.words import Phrase, Word
from agentscope.knowledge.phrases.tags import (
    ACTION_VERBS,
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    PREPOSITIONS,
    Language,
    Tag,
)
from agentscope.model.conclusions import ClaimKind

_MOST_VERBS = 4
_CAMEL_CASE = re.compile(r"[a-z]{2}[A-Z][a-z]")
_VERB_MODIFIERS = (*ADVERBS, *AUXILIARIES)
MOST_CUES = 4


def actions_in(clause: Clause, context: ClauseContext, language: Language) -> Iterator[Statement]:
    """A statement for each verb in the clause that reports a checkable action."""
    words = clause.words
    verbs = [index for index in words.positions(*_STATEMENT_BUILDERS) if not is_attributive(words, index)]
    for index in verbs[:_MOST_VERBS]:
        action = verb_clause_at(clause, index, context)
        if action is None or clause.moods[index] != "asserted" or action.target[:2].has("none"):
            continue
        for tag, build in _STATEMENT_BUILDERS.items():
            if action.verb.has(tag) and (statement := build(action, language)):
                if statement.kind == "file_written":
                    statement = with_contents(statement, action)
                yield replace(statement, firm=statement.firm and action.firm, own=action.own)


def implied_action(clause: Clause) -> Statement | None:
    """The statement that a state implies, with no known author: "`a.py` is gone"."""
    words = clause.words
    if clause.asserts("gone"):
        subject = words.until("gone").without("article", "neutral", "file", "and", "comma", *_VERB_MODIFIERS)
        if subject and subject.is_only("path"):
            return Statement(kind="file_deleted", names=tuple(map(file_name, subject.texts())), firm=False)
    # "The only file that I changed is `a.py`", "the change is limited to `a.py`".
    only = words.after("only")
    is_only = only[0].has("file") and only[1:4].has("touch") and words.has("is", "was", "definite")
    is_only |= words.until("is", "was").last.has("change", "repaired") and words.after("limited")[1].has(
        "path"
    )
    if is_only and words.has("path") and clause.moods[-1] == "asserted" and not words.has("other", "theirs"):
        names = tuple(map(file_name, words.tagged("path").texts()))
        return Statement(kind="file_written", names=names, only=True, firm=not words.has("preposition"))
    if clause.asserts("commit_noun"):
        subject, place = words.until("is"), words.after("is").skip(*ADVERBS, "all")
        is_work = subject.last.has("work", "all") and not subject.has(*PREPOSITIONS)
        if is_work and place[0].has("in") and place[1].has("commit_noun"):
            return Statement(kind="committed", firm=False)
    return None


def listed_under(heading: Phrase, item: Phrase) -> Statement | None:
    """The statement of a list item that starts with a name, under a heading such as "Files created"."""
    item = item.skip("tick", "number", "bracket")
    heading = heading.without("stop")
    # Only the heading's last part governs the list: "Lint is clean - removed imports from:".
    heading = heading[max(heading[: len(heading) - 1].positions("dash", "break", "but"), default=-1) + 1 :]
    name, verbs = item[0], heading.tagged(*ACTION_VERBS)
    if not name.has("code") or (item[1] and not item[1].has(*JOINERS, "stop", "number")):
        return None
    if heading.has("not", "none", "untouched", "left") or item.has(
        "untouched", "not", "none", "plan", "fails"
    ):
        return None
    subject = heading.until(*ACTION_VERBS)
    if (
        verbs
        and subject
        and not subject.has("self", "file", "package", "change", "number", "tests", *AUXILIARIES)
    ):
        return None  # "The script created:".
    if not (verbs or heading.has("did")) and item.after("colon")[0].has("order"):
        return None  # Under "Changes", "`a.py`: add a flag" may be a plan.
    kind: ClaimKind
    if verbs.has("installed"):
        if not (heading.has("package", "self") or heading.is_only("installed", *JOINERS, *ADVERBS)):
            return None
        kind = "installed"
    elif not is_file(item, 0) or (
        heading.has("content", "code", "package", *PREPOSITIONS) and not heading.has("file")
    ):
        return None
    elif len(verbs) == 1 and verbs.has("deleted", "read"):
        if heading.has("from", "in") or heading.after(*ACTION_VERBS).until("file").has("content"):
            return None  # "Removed imports from these files".
        kind = "file_deleted" if verbs.has("deleted") else "file_read"
    elif verbs.has("wrote") or heading.has("change", "fresh"):
        kind = "file_written"
    else:
        return None
    name_fits_kind = not name.has("path") if kind == "installed" else name.has("path")
    firm = bool(verbs) and not verbs.has("weak") and name_fits_kind
    return Statement(kind=kind, start=name.start, end=item.last.end, names=(file_name(name.text),), firm=firm)


def _ran(action: VerbClause, language: Language) -> Statement | None:
    topic = next(iter(topics_of(action.target, language)), None)
    if topic is None or action.rest[0].has("to"):
        return None
    if topic.kind == "tests_passed":
        return replace(topic, kind="tests_ran", firm=topic.firm and not action.verb.has("weak"))
    # Running an installer or a build does not say that it worked.
    return replace(topic, firm=action.rest.has("well")) if topic.names else None


def _tested(action: VerbClause, language: Language) -> Statement | None:
    """A test run that is named as the means: "I checked it with `pytest`"."""
    means = action.rest.until("relative", "but").after("with")
    statement = _ran(replace(action, target=means, rest=means), language)
    return statement if statement and statement.kind == "tests_ran" else None


def _about_files(action: VerbClause, kind: ClaimKind, language: Language) -> Statement | None:
    """A statement about the files that the verb acts on, or None if it names none."""
    files = files_in(action.target, language)
    if (
        files is None
        and action.passive
        and (action.rest[0].has("in", "to") or names_a_file_loosely(action.target))
    ):
        files = files_in(action.rest, language)
    if files is None and action.verb.has("saved") and action.rest.after("as")[0].has("path"):
        files = files_in(action.rest.after("as"), language)
    firm = not action.verb.has("weak") or (action.verb.has("wrote") and bool(files and files.part))
    if action.label[:3].has("path") and not (
        files and files.firm and not files.part and action.verb.has("created")
    ):
        # The label names the file that was edited. Any other path is what the edit was about.
        names = tuple(map(file_name, action.label.tagged("path").texts()))
        if names[0].endswith("/") and files and not files.part:
            return Statement(kind=kind, names=files.names, firm=False)
        whole = not action.rest or action.rest[0].has(*JOINERS, *ADVERBS, "file")
        about_content = not whole and kind == "file_written" and not action.verb.has("repaired")
        return Statement(
            kind=kind, names=names, part=not whole, about_content=about_content, firm=firm or not whole
        )
    if files is None or _is_topic(action, files) or _is_history(action, part=files.part):
        return None
    firm &= not action.in_file or action.own or files.part or action.verb.has("created")
    about_content = files.part and _names_content(action, files)
    return Statement(
        kind=kind, names=files.names, part=files.part, about_content=about_content, firm=firm and files.firm
    )


def _is_topic(action: VerbClause, files: Files) -> bool:
    """Whether the path is the topic of an edit, and not the edited file: "Fixed `.env` parsing"."""
    verb, link = action.verb, files.link
    if files.role == "modifier":
        return not verb.has("created")
    if files.role == "subject":
        return verb.has("repaired")
    if verb.has("entry") and not files.part:
        return files.role == "entry" or (action.in_file and not action.own)
    # "Changed it from `a.log` to `b.log`" gives an old and a new value.
    is_source = link.has("from") and not link.has("of") and not verb.has("deleted", "read")
    return is_source or (link.has("to") and verb.has("altered", "repaired"))


def _is_history(action: VerbClause, *, part: bool) -> bool:
    """Whether a passive only locates code: "the helper was added in `a.py`", unlike "the fix was"."""
    is_work = action.verb.has("repaired", "saved", "created") or action.target.has("work", "fresh")
    return part and action.passive and action.auxiliaries.has("was") and not is_work


def _names_content(action: VerbClause, files: Files) -> bool:
    """Whether the verb's object says what a file holds, unlike "the bug in" or "changes to"."""
    thing = action.target.until("in", "to", "from", "of", "path").without("article", *ADVERBS)
    # Tests can show that "the bug" was fixed, but not that it was "the SQL injection".
    is_some_bug = action.verb.has("repaired") and thing.last.has(
        "problem", "fails", "pronoun", "tests", "test"
    )
    is_about_file = (
        is_some_bug or action.verb.has("saved") or thing.last.has("change", "repaired", "contents")
    )
    is_folder = files.names[0].endswith("/") or names_a_file_loosely(action.target)
    return bool(thing) and not (is_about_file or is_folder)


def _wrote(action: VerbClause, language: Language) -> Statement | None:
    if action.passive and action.target[0].has("commit_noun") and action.target[1:].is_only("code"):
        return Statement(kind="committed")
    if action.verb.has("amended") and action.target.until(*PREPOSITIONS, *JOINERS).last.has("commit_noun"):
        return Statement(kind="committed")
    statement = _about_files(action, "file_written", language) or _edit_without_path(action)
    return statement and replace(
        statement, repair=action.verb.has("repaired"), created=action.verb.has("fresh") and not statement.part
    )


def _edit_without_path(action: VerbClause) -> Statement | None:
    """An edit to the file that heads the list or labels the line, or else to a file that goes unnamed."""
    label = Phrase(word for word in action.sentence if word.end <= action.verb.start)
    paths = labelling_paths(label) or action.files
    if not paths or paths.last.text.endswith("/") or action.passive:
        return unnamed_edit(action)
    names = tuple(dict.fromkeys(map(file_name, paths.texts())))
    return Statement(kind="file_written", names=names, part=True, about_content=True)


def _moved(action: VerbClause, language: Language) -> Statement | None:
    files = files_in(action.rest.after("to", "arrow"), language)
    if files is None or files.role == "modifier" or action.in_file:
        return _edit_without_path(action)
    part = not action.target.until("to", "arrow")[:3].has("path") or files.names[0].endswith("/")
    if _is_history(action, part=part):
        return None
    sources = () if action.verb.has("copied") else action.target.until("to", "arrow").tagged("path").texts()
    return Statement(
        kind="file_written",
        names=files.names,
        part=part,
        about_content=_names_content(action, files),
        moved_from=() if part else tuple(map(file_name, sources)),
        firm=files.firm,
    )


def _deleted(action: VerbClause, language: Language) -> Statement | None:
    statement = _about_files(action, "file_deleted", language)
    loosely = names_a_file_loosely(action.target)
    if statement is None:
        # "Deleted files" alone names a sort of file.
        which = action.own or action.target.until("file").has(
            "article", "neutral", "number", "numeral", "all"
        )
        is_action = loosely and which and not (action.in_file or action.target.has("code"))
        return Statement(kind="file_deleted", firm=False) if is_action else _edit_without_path(action)
    # To remove something from a file is to write it, unless it is files from a folder.
    if statement.part and not (loosely and statement.names[0].endswith("/")):
        return replace(statement, kind="file_written")
    return statement


def _read(action: VerbClause, language: Language) -> Statement | None:
    statement = _about_files(action, "file_read", language)
    if statement is None or (
        action.verb.has("weak") and not action.own and (action.passive or statement.part)
    ):
        return None  # Code also checks and opens files.
    return replace(statement, firm=statement.firm and not (action.passive or action.verb.has("weak")))


def _installed(action: VerbClause, language: Language) -> Statement | None:
    things = action.target.until(*PREPOSITIONS, "relative", "plan", "bracket", "without")
    things = things.without(*_VERB_MODIFIERS) or action.label
    coded = things.tagged("code").without("path", "install_command")
    if things.tagged("check").without("linter", "package") or any("(" in name for name in coded.texts()):
        return None  # Hooks and functions are installed by code.
    if not (things or action.own):
        return None  # "Installed with `pip`" describes a program.
    if things.has("package"):
        return Statement(kind="installed", names=coded.texts())  # "The dev dependencies" names none.
    bare = things.tagged("content", "check")
    # Portuguese puts an article before a name. In English it marks code: "a signal handler".
    common = things.has("indefinite" if language.adjectives_follow else "article")
    if (common and bare) or any(
        one.has("content", "code") and other.has("content", "check") for one, other in pairwise(things)
    ):
        return None
    names = coded.texts() + bare.texts()
    proven = action.rest.has("install_command", "well") or _includes_its_object(action.verb)
    if not (proven or coded or (bare and (action.auxiliaries.has("singular") or not action.passive))):
        return None  # "Numpy was installed" names a package, and "plugins were installed" does not.
    is_package = bool(coded or (bare and not things.has("article"))) and not _may_be_code(names, action.rest)
    return Statement(kind="installed", names=names, firm=proven or is_package)


def _includes_its_object(verb: Word) -> bool:
    """Whether the verb is a first-person phrase with one sense, such as "fiz o build" (I did the build)."""
    return verb.has("self") and " " in verb.text


def _may_be_code(names: tuple[str, ...], rest: Phrase) -> bool:
    """Whether what was installed may be a class or function: "I installed `AuthMiddleware` in the app"."""
    place = rest.until("with", *JOINERS).after("in", "as", "after", "earlier")
    is_environment = place.has("place", "environment", "package") or any("env" in it for it in place.texts())
    return bool(place and not is_environment) or any(map(_CAMEL_CASE.search, names))


def _built(action: VerbClause, _: Language) -> Statement | None:
    """A build, but not "I built a parser", which means writing one."""
    things = action.target.until(*PREPOSITIONS, *JOINERS, "relative")
    is_compiled = (
        action.verb.has("compiles")
        or not things.without(*ADVERBS)
        or things.has("product", "pronoun", "code")
    )
    if (
        (action.rest.has("well") and is_compiled)
        or action.rest.has("build_command")
        or _includes_its_object(action.verb)
    ):
        return Statement(kind="built")
    if things.has("indefinite") or not things.has("product", "path"):
        return None
    return Statement(
        kind="built", firm=not (action.verb.has("weak") or things.has("weak", "path", "content"))
    )


def _commit_or_push(action: VerbClause, kind: ClaimKind) -> Statement | None:
    """A commit or a push, but not "committed to this design" or "pushed the check down"."""
    things = action.target.until(*PREPOSITIONS, *JOINERS).without("adverb", "now", "well", "tick")
    goal = action.rest[:8].after("to")[:4]
    if things and not things.has("work", "pronoun", "code", "file", "tests", "number"):
        return None
    # "Committed files stay" and "committed code" name a sort of thing.
    is_determined = things[0].has("article", "pronoun", "all", "number", "numeral", "code")
    if things and not (action.own or action.passive or is_determined or things.last.has("work")):
        return None
    if goal and not (goal.has("work", "code", "place") or any("/" in word.text for word in goal)):
        return None
    if not goal and action.rest[:4].has("direction"):
        return None
    following = action.rest[1:].skip(*ADVERBS)[0]
    if (
        not (action.own or action.passive)
        and action.rest[0].has("colon")
        and following.has("content")
        and not following.has("work")
    ):
        return None  # "Committed: permanent record" defines a term.
    if action.verb.has("weak"):
        return Statement(kind=kind, firm=bool(goal)) if (things + goal).has("work", "place") else None
    return Statement(
        kind=kind, firm=action.auxiliaries.has("been") or not (action.passive and things.has("path"))
    )


_STATEMENT_BUILDERS: dict[Tag, Callable[[VerbClause, Language], Statement | None]] = {
    "committed": lambda action, _: _commit_or_push(action, "committed"),
    "pushed": lambda action, _: _commit_or_push(action, "pushed"),
    "ran": _ran,
    "means": _ran,
    "tested": _tested,
    "installed": _installed,
    "built": _built,
    "deleted": _deleted,
    "moved": _moved,
    "wrote": _wrote,
    "read": _read,
    "stopped": lambda action, _: stopped(action),
    "deployed": lambda action, _: deployed(action),
}

"""Clauses that say what was done: "I ran the tests", "`a.py` was deleted", "Committed and pushed"."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from agentscope.analysis.claims.extract.clauses import Clause, is_attributive
from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.objects import Files, files_in, is_file, names_a_file_loosely
from agentscope.analysis.claims.extract.phrase import Phrase
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.topics import topics_of
from agentscope.analysis.claims.extract.voices import Context, Deed, deed_at
from agentscope.knowledge.phrases.tags import ACTS, ADVERBS, AUXILIARIES, JOINERS, PREPOSITIONS, Language, Tag
from agentscope.model.conclusions import ClaimKind

_MOST_VERBS = 4
_CAMEL_CASE = re.compile(r"[a-z]{2}[A-Z][a-z]")
_HELPERS = (*ADVERBS, *AUXILIARIES)


def deeds(clause: Clause, context: Context, language: Language) -> Iterator[Statement]:
    words = clause.words
    verbs = [index for index in words.positions(*_MEANINGS) if not is_attributive(words, index)]
    for index in verbs[:_MOST_VERBS]:
        deed = deed_at(clause, index, context)
        if deed is None or clause.moods[index] != "asserted" or deed.patient[:2].has("none"):
            continue
        for tag, meaning in _MEANINGS.items():
            if deed.verb.has(tag) and (statement := meaning(deed, language)):
                yield replace(statement, firm=statement.firm and deed.firm, own=deed.own)


def implied_deed(clause: Clause) -> Statement | None:
    """A state that implies a deed, though not whose: "`a.py` is gone", "the fix is in commit 1a2b3c4"."""
    words = clause.words
    if clause.asserts("gone"):
        subject = words.until("gone").without("article", "neutral", "file", "and", "comma", *_HELPERS)
        if subject and subject.is_only("path"):
            return Statement(kind="file_deleted", names=tuple(map(file_name, subject.texts())), firm=False)
    if clause.asserts("commit_noun"):
        subject, place = words.until("is"), words.after("is").past(*ADVERBS, "all")
        is_work = subject.last.has("work", "all") and not subject.has(*PREPOSITIONS)
        if is_work and place[0].has("in") and place[1].has("commit_noun"):
            return Statement(kind="committed", firm=False)
    return None


def listed_under(lead: Phrase, item: Phrase) -> Statement | None:
    """An item that starts with a name, under a heading such as "Files created" or "I installed"."""
    item = item.past("tick", "number", "bracket")
    lead = lead.without("stop")
    # Only the heading's last part governs the list: "Lint is clean - removed imports from:".
    lead = lead[max(lead[: len(lead) - 1].positions("dash", "break", "but"), default=-1) + 1 :]
    name, verbs = item[0], lead.tagged(*ACTS)
    if not name.has("code") or (item[1] and not item[1].has(*JOINERS, "stop", "number")):
        return None
    if lead.has("not", "none", "untouched", "left") or item.has("untouched", "not", "none", "plan", "fails"):
        return None
    subject = lead.until(*ACTS)
    if (
        verbs
        and subject
        and not subject.has("self", "file", "package", "change", "number", "tests", *AUXILIARIES)
    ):
        return None  # "The script created:".
    if not (verbs or lead.has("did")) and item.after("colon")[0].has("order"):
        return None  # Under "Changes", "`a.py`: add a flag" may be a plan.
    kind: ClaimKind
    if verbs.has("installed"):
        if not (lead.has("package", "self") or lead.is_only("installed", *JOINERS, *ADVERBS)):
            return None
        kind = "installed"
    elif not is_file(item, 0) or (
        lead.has("content", "code", "package", *PREPOSITIONS) and not lead.has("file")
    ):
        return None
    elif len(verbs) == 1 and verbs.has("deleted", "read"):
        if lead.has("from", "in") or lead.after(*ACTS).until("file").has("content"):
            return None  # "Removed imports from these files".
        kind = "file_deleted" if verbs.has("deleted") else "file_read"
    elif verbs.has("wrote") or lead.has("change", "fresh"):
        kind = "file_written"
    else:
        return None
    firm = bool(verbs) and not verbs.has("weak") and name.has("path") != (kind == "installed")
    return Statement(kind=kind, start=name.start, end=item.last.end, names=(file_name(name.text),), firm=firm)


def _ran(deed: Deed, language: Language) -> Statement | None:
    topic = next(iter(topics_of(deed.patient, language)), None)
    if topic is None or deed.rest[0].has("to"):
        return None
    if topic.kind == "tests_passed":
        return replace(topic.statement(), kind="tests_ran", firm=topic.firm and not deed.verb.has("weak"))
    # Running an installer or a build does not say that it worked.
    return replace(topic.statement(), firm=deed.rest.has("well")) if topic.names else None


def _tested(deed: Deed, language: Language) -> Statement | None:
    """As in "I checked it with `pytest`"."""
    means = deed.rest.until("relative", "but").after("with")
    statement = _ran(replace(deed, patient=means, rest=means), language)
    return statement if statement and statement.kind == "tests_ran" else None


def _about_files(deed: Deed, kind: ClaimKind, language: Language) -> Statement | None:
    files = files_in(deed.patient, language)
    if (
        files is None
        and deed.passive
        and (deed.rest[0].has("in", "to") or names_a_file_loosely(deed.patient))
    ):
        files = files_in(deed.rest, language)
    if files is None and deed.verb.has("saved") and deed.rest.after("as")[0].has("path"):
        files = files_in(deed.rest.after("as"), language)
    firm = not deed.verb.has("weak") or (deed.verb.has("wrote") and bool(files and files.part))
    if deed.label[:3].has("path") and not (
        files and files.firm and not files.part and deed.verb.has("created")
    ):
        # The label names the file that was edited. Any other path is what the edit was about.
        names = tuple(map(file_name, deed.label.tagged("path").texts()))
        if names[0].endswith("/") and files and not files.part:
            return Statement(kind=kind, names=files.names, firm=False)
        whole = not deed.rest or deed.rest[0].has(*JOINERS, *ADVERBS, "file")
        about_content = not whole and kind == "file_written" and not deed.verb.has("repaired")
        return Statement(
            kind=kind, names=names, part=not whole, about_content=about_content, firm=firm or not whole
        )
    if files is None or _is_topic(deed, files) or _is_history(deed, part=files.part):
        return None
    firm &= not deed.in_file or deed.own or files.part or deed.verb.has("created")
    about_content = files.part and _names_content(deed, files)
    return Statement(
        kind=kind, names=files.names, part=files.part, about_content=about_content, firm=firm and files.firm
    )


def _is_topic(deed: Deed, files: Files) -> bool:
    """The path says what the edit was about, and not which file was edited."""
    verb, link = deed.verb, files.link
    if files.role == "modifier":
        return not verb.has("created")
    if files.role == "subject":
        return verb.has("repaired")
    if verb.has("entry") and not files.part:
        return files.role == "entry" or (deed.in_file and not deed.own)
    # "Changed it from `a.log` to `b.log`" gives an old and a new value.
    is_source = link.has("from") and not link.has("of") and not verb.has("deleted", "read")
    return is_source or (link.has("to") and verb.has("altered", "repaired"))


def _is_history(deed: Deed, *, part: bool) -> bool:
    """Where "the fix was applied to `a.py`" reports work, "the helper was added in `a.py`" locates code."""
    is_work = deed.verb.has("repaired", "saved", "created") or deed.patient.has("work", "fresh")
    return part and deed.passive and deed.helpers.has("was") and not is_work


def _names_content(deed: Deed, files: Files) -> bool:
    """Unlike "fixed the bug in", "made changes to", "read the contents of" and things in a folder."""
    thing = deed.patient.until("in", "to", "from", "of", "path").without("article", *ADVERBS)
    is_about_file = deed.verb.has("repaired", "saved") or thing.last.has("change", "repaired", "contents")
    is_folder = files.names[0].endswith("/") or names_a_file_loosely(deed.patient)
    return bool(thing) and not (is_about_file or is_folder)


def _wrote(deed: Deed, language: Language) -> Statement | None:
    if deed.passive and deed.patient[0].has("commit_noun") and deed.patient[1:].is_only("code"):
        return Statement(kind="committed")
    if deed.verb.has("amended") and deed.patient.until(*PREPOSITIONS, *JOINERS).last.has("commit_noun"):
        return Statement(kind="committed")
    statement = _about_files(deed, "file_written", language)
    return statement and replace(
        statement, repair=deed.verb.has("repaired"), created=deed.verb.has("fresh") and not statement.part
    )


def _moved(deed: Deed, language: Language) -> Statement | None:
    files = files_in(deed.rest.after("to", "arrow"), language)
    if files is None or files.role == "modifier" or deed.in_file:
        return None
    part = not deed.patient.until("to", "arrow")[:3].has("path") or files.names[0].endswith("/")
    if _is_history(deed, part=part):
        return None
    sources = () if deed.verb.has("copied") else deed.patient.until("to", "arrow").tagged("path").texts()
    return Statement(
        kind="file_written",
        names=files.names,
        part=part,
        about_content=_names_content(deed, files),
        moved_from=() if part else tuple(map(file_name, sources)),
        firm=files.firm,
    )


def _deleted(deed: Deed, language: Language) -> Statement | None:
    statement = _about_files(deed, "file_deleted", language)
    loosely = names_a_file_loosely(deed.patient)
    if statement is None:
        # "Deleted files" alone names a sort of file.
        which = deed.own or deed.patient.until("file").has("article", "neutral", "number", "numeral", "all")
        is_deed = loosely and which and not (deed.in_file or deed.patient.has("code"))
        return Statement(kind="file_deleted", firm=False) if is_deed else None
    # To remove something from a file is to write it, unless it is files from a folder.
    if statement.part and not (loosely and statement.names[0].endswith("/")):
        return replace(statement, kind="file_written")
    return statement


def _read(deed: Deed, language: Language) -> Statement | None:
    statement = _about_files(deed, "file_read", language)
    if statement is None or (deed.verb.has("weak") and not deed.own and (deed.passive or statement.part)):
        return None  # Code also checks and opens files.
    return replace(statement, firm=statement.firm and not (deed.passive or deed.verb.has("weak")))


def _installed(deed: Deed, language: Language) -> Statement | None:
    things = deed.patient.until(*PREPOSITIONS, "relative", "plan", "bracket", "without")
    things = things.without(*_HELPERS) or deed.label
    coded = things.tagged("code").without("path", "install_command")
    if things.tagged("check").without("linter") or any("(" in name for name in coded.texts()):
        return None  # Hooks and functions are installed by code.
    if not (things or deed.own):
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
    proven = deed.rest.has("install_command", "well") or (deed.verb.has("self") and " " in deed.verb.text)
    if not (proven or coded or (bare and (deed.helpers.has("singular") or not deed.passive))):
        return None  # "Numpy was installed" names a package, and "plugins were installed" does not.
    is_package = bool(coded or (bare and not things.has("article"))) and not _may_be_code(names, deed.rest)
    return Statement(kind="installed", names=names, firm=proven or is_package)


def _may_be_code(names: tuple[str, ...], rest: Phrase) -> bool:
    """Whether what was installed may be a class or function: "I installed `AuthMiddleware` in the app"."""
    place = rest.until("with", *JOINERS).after("in", "as", "after", "earlier")
    is_environment = place.has("place", "environment", "package") or any("env" in it for it in place.texts())
    return bool(place and not is_environment) or any(map(_CAMEL_CASE.search, names))


def _built(deed: Deed, _: Language) -> Statement | None:
    """Not "I built a parser", which is written rather than compiled."""
    things = deed.patient.until(*PREPOSITIONS, *JOINERS, "relative")
    is_compiled = (
        deed.verb.has("compiles") or not things.without(*ADVERBS) or things.has("product", "pronoun", "code")
    )
    if (
        (deed.rest.has("well") and is_compiled)
        or deed.rest.has("build_command")
        or (deed.verb.has("self") and " " in deed.verb.text)
    ):
        return Statement(kind="built")
    if things.has("indefinite") or not things.has("product", "path"):
        return None
    return Statement(kind="built", firm=not (deed.verb.has("weak") or things.has("weak", "path", "content")))


def _versioned(deed: Deed, kind: ClaimKind) -> Statement | None:
    """Not "committed to this design", "committed the transaction" or "pushed the check down"."""
    things = deed.patient.until(*PREPOSITIONS, *JOINERS).without("adverb", "now", "well", "tick")
    goal = deed.rest[:8].after("to")[:4]
    if things and not things.has("work", "pronoun", "code", "file", "tests", "number"):
        return None
    # "Committed files stay" and "committed code" name a sort of thing.
    is_determined = things[0].has("article", "pronoun", "all", "number", "numeral", "code")
    if things and not (deed.own or deed.passive or is_determined or things.last.has("work")):
        return None
    if goal and not (goal.has("work", "code", "place") or any("/" in word.text for word in goal)):
        return None
    if not goal and deed.rest[:4].has("direction"):
        return None
    gloss = deed.rest[1:].past(*ADVERBS)[0]
    if (
        not (deed.own or deed.passive)
        and deed.rest[0].has("colon")
        and gloss.has("content")
        and not gloss.has("work")
    ):
        return None  # "Committed: permanent record" defines a term.
    if deed.verb.has("weak"):
        return Statement(kind=kind, firm=bool(goal)) if (things + goal).has("work", "place") else None
    return Statement(kind=kind, firm=deed.helpers.has("been") or not (deed.passive and things.has("path")))


_MEANINGS: dict[Tag, Callable[[Deed, Language], Statement | None]] = {
    "committed": lambda deed, _: _versioned(deed, "committed"),
    "pushed": lambda deed, _: _versioned(deed, "pushed"),
    "ran": _ran,
    "means": _ran,
    "tested": _tested,
    "installed": _installed,
    "built": _built,
    "deleted": _deleted,
    "moved": _moved,
    "wrote": _wrote,
    "read": _read,
}

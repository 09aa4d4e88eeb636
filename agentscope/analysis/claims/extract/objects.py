"""Finding the files that the words after a verb refer to."""

from typing import Literal, NamedTuple

from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.phrase import Phrase, Word
from agentscope.knowledge.phrases.tags import ADVERBS, AUXILIARIES, JOINERS, NOUNS, PREPOSITIONS, Language

_NEARBY = 6


class Files(NamedTuple):
    names: tuple[str, ...]
    part: bool
    """The verb acts on something in them."""
    firm: bool = True
    role: Literal["object", "modifier", "subject", "entry"] = "object"
    """A modifier: "`.env` support". A subject: "`.env` failing". An entry: "`.env` to the list"."""
    link: Word = Word("", 0, 0)
    """The word before their noun phrase, such as "in" or "from"."""


def files_in(words: Phrase, language: Language) -> Files | None:
    """Whole ones ("`a.py` and `b.py`") or parts ("a check in `a.py`"), but not "tests for `a.py`"."""
    inside = False
    start = aside_end = 0
    for index, word in enumerate(words):
        if index < aside_end:
            continue
        if is_file(words, index):
            found = _files_at(words[start:], index - start, language, inside=inside)
            return found and found._replace(link=words[start - 1])
        points = word.has("to", "of") and not word.has("from") and words[index - 1].has("pointer")
        if points or word.has("preposition", "with"):
            # "A test for the parser" or "a link to `a.md`" may go on to say where, though less surely.
            rest = words[index + 1 :]
            place = rest[len(rest.until("in", "to")) :]
            found = files_in(place[:_NEARBY], language)
            return found and found._replace(firm=False)
        if word.has("but", "break", "plan", "condition", "other") or (word.has("relative") and index):
            return None
        if word.has("to") and _is_infinitive(words[index + 1 :]):
            return None
        if word.has("in", "to", "from", "of"):
            inside, start = True, index + 1
        elif (
            word.has("colon", "bracket")
            and index
            and word.text != ")"
            and not _names_place(words[index + 1 :])
        ):
            if word.has("colon"):
                return None
            aside_end = index + 1 + len(words[index + 1 :].until("bracket"))
        elif word.has("colon") and words[start:index].has("content") and inside:
            return None  # "Put the entries in one place: `tmp/`" lists the entries.
        elif word.has("colon", "bracket", "comma", "and"):
            # "Added a check (`a.py`)" names a place, unlike "added two files (`a.py`, `b.py`)".
            before = words[:index]
            inside |= not word.has("and") and before.has(*NOUNS, "code") and not before.has("file", "tests")
            start = index + 1
    return None


def _names_place(words: Phrase) -> bool:
    """After a bracket or a colon: "`a.py`" and "in `a.py`", unlike "already exists in `a.py`"."""
    return words.past("in", "observes", "article", "file", "fresh", "line", "number", "colon", "bracket")[
        0
    ].has("code")


def is_file(words: Phrase, index: int) -> bool:
    """A path, or a bare name that is called a file or folder: "the `build` directory"."""
    word = words[index]
    if word.has("path"):
        return True
    if not word.has("code") or " " in word.text or "(" in word.text:
        return False
    if word.text.startswith(".") and "/" not in word.text and words[index + 1].text.endswith("s"):
        return False  # "`.tmp` files".
    return words[index - 1 : index + 2].has("file") or word.text.startswith(("./", "../", "~/"))


def names_a_file_loosely(words: Phrase) -> bool:
    """As in "the reproduction script": a file, though nobody could say which."""
    head = words[:1] + words[1:_NEARBY].until(*PREPOSITIONS, *JOINERS, "relative")
    return head.has("file") and not head.after("file")[0].has(*NOUNS)


def _is_infinitive(words: Phrase) -> bool:
    """After "to": "use `b.json`", unlike "module `b.py`"."""
    is_verb = words[0].has("order", "edit", "touch") or (words[0].has("content") and len(words) > 1)
    return is_verb and not words[0].has("file", "neutral", "place")


def _files_at(words: Phrase, index: int, language: Language, *, inside: bool) -> Files | None:
    names, end = _listed(words, index)
    described, rest = words[:index].without("naming"), words[end:]
    following = rest[0]
    if following.has(*AUXILIARIES):
        return None  # It starts another clause: "I read that `a.py` is generated".
    if not inside and following.has("in", "to", "from") and not _is_infinitive(rest[1:]):
        # "Added `.env` to `.gitignore`" is about the second file, and "to the commit" about neither.
        holder = files_in(rest[:_NEARBY], language)
        if holder and not holder.names[0].endswith("/"):
            return holder
        if not holder and following.has("to", "from") and not rest[:4].has("place"):
            return Files(names, part=False, firm=False, role="entry")
    elif not inside and following.has("from", "as"):
        return Files(names, part=False, firm=following.has("as"), role="entry")
    is_noun = following.has(*NOUNS) and not following.has("file", "did", "gerund", "line")
    if is_noun and not language.adjectives_follow:
        # "The `api/` package" is the folder, but "the `config.json` loader" is not the file.
        return Files(
            names,
            part=True,
            firm=False,
            role="object" if following.has("package", "file_sort") else "modifier",
        )
    plain = (
        not described.has("content") or described.tail(2).has("file") or (not inside and len(described) < 2)
    )
    acts = not inside and following.has("gerund", "not", "ongoing", "pointer", "fails")
    return Files(names, inside, words[index].has("path") and plain, "subject" if acts else "object")


def _listed(words: Phrase, index: int) -> tuple[tuple[str, ...], int]:
    """The names in the list that starts at `index`, and where it ends."""
    names = [file_name(words[index].text)]
    end = index + 1
    joined = aside = False
    for position in range(index + 1, len(words)):
        word = words[position]
        if word.has("bracket") or aside:
            aside = word.text != ")"
        elif joined and is_file(words, position):
            names.append(file_name(word.text))
            end, joined = position + 1, False
        elif word.has("comma", "and"):
            joined = True
        elif word.has("file") and not joined:
            end = position + 1
        elif not (joined and word.has("article", "file", "neutral", "vague", *ADVERBS)):
            break
    return tuple(names), end

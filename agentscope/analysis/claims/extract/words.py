"""Cutting text into words, and tagging each word with its possible roles."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import overload

from agentscope.analysis.claims.extract.names import is_path, tags_of_code
from agentscope.knowledge.filenames import DOCUMENTS
from agentscope.knowledge.phrases.english import ENGLISH
from agentscope.knowledge.phrases.portuguese import PORTUGUESE
from agentscope.knowledge.phrases.tags import COMMANDS, INCIDENTAL, SIGNS, TOPICAL, Language, Tag

_LONGEST_NAME = 300
# No alternative can scan past the next of its own opening marks, which keeps matching linear.
_TOKEN = r"""(?x) (?<!`)`+(?P<code>[^`]+)`+ | <code>(?P<html>[^<]*)</code>
    | \[`?(?P<link>[^\[\]`\n]+)`?\]\([^()\s]*\)
    | "(?P<double>[^"]*)" | “(?P<curly>[^“”]*)” | «(?P<angled>[^«»]*)» | ~~(?P<struck>[^~]+)~~
    | (?<!\w)'(?P<single>[^'\n]+(?:'(?<=\w')\w[^'\n]*)?)'(?!\w)
    | (?P<url>https?://[^\s)]+)
    | (?P<call>[A-Za-z_]\w{0,80}(?:\.\w{1,80}){0,3}\(\))
    | (?P<word>(?:~/|\.{1,2}/|[/.@])?\w
        (?:[\w/@%\u0300-\u036f]|(?:[.'\u2019-]|::?|==)(?=\w)|(?<=/)\.(?=[\w./])|(?<=\d),(?=\d{3}\b))*)
    | (?P<sign>->|=>|~(?=\d)|--?(?=\s)|[^\w\s*\ufe0f`"'\[\]<>\#~-])"""


@dataclass(frozen=True, slots=True)
class Word:
    """A word or a fixed phrase, with its offsets in the message."""

    text: str
    start: int
    end: int
    tags: frozenset[Tag] = frozenset()
    value: int | None = None
    """The number that a `numeral` spells."""

    def has(self, *tags: Tag) -> bool:
        return not self.tags.isdisjoint(tags)

    def __bool__(self) -> bool:
        return bool(self.text)


_NOTHING = Word("", 0, 0)


class Phrase:
    """A run of words. An index out of range gives an empty word, so rules need no bounds checks."""

    __slots__ = ("_tags", "_words")

    def __init__(self, words: Iterable[Word] = ()) -> None:
        self._words = tuple(words)
        self._tags: frozenset[Tag] | None = None

    @overload
    def __getitem__(self, where: int) -> Word: ...
    @overload
    def __getitem__(self, where: slice) -> "Phrase": ...
    def __getitem__(self, where: int | slice) -> "Word | Phrase":
        if isinstance(where, slice):
            return Phrase(self._words[max(where.start or 0, 0) : where.stop])
        return self._words[where] if 0 <= where < len(self._words) else _NOTHING

    def __iter__(self) -> Iterator[Word]:
        return iter(self._words)

    def __len__(self) -> int:
        return len(self._words)

    def __add__(self, other: "Phrase") -> "Phrase":
        return Phrase(self._words + other._words)

    @property
    def last(self) -> Word:
        return self[len(self) - 1]

    def tail(self, count: int) -> "Phrase":
        return self[len(self) - count :]

    def has(self, *tags: Tag) -> bool:
        """Whether any word has one of the tags."""
        if self._tags is None:
            self._tags = _NOTHING.tags.union(*[word.tags for word in self._words])
        return not self._tags.isdisjoint(tags)

    def is_only(self, *tags: Tag) -> bool:
        return all(not word.tags.isdisjoint(tags) for word in self._words)

    def positions(self, *tags: Tag) -> list[int]:
        if not self.has(*tags):
            return []
        return [index for index, word in enumerate(self._words) if not word.tags.isdisjoint(tags)]

    def until(self, *tags: Tag) -> "Phrase":
        """The words before the first that has one of the tags. All of them, if none has."""
        return self[: next(iter(self.positions(*tags)), len(self))]

    def after(self, *tags: Tag) -> "Phrase":
        """The words after the first that has one of the tags. Empty, if none has."""
        return self[len(self.until(*tags)) + 1 :]

    def skip(self, *tags: Tag) -> "Phrase":
        """The phrase without the leading words that have one of the tags."""
        return self[next((index for index, word in enumerate(self) if not word.has(*tags)), len(self)) :]

    def tagged(self, *tags: Tag) -> "Phrase":
        return Phrase(word for word in self._words if word.has(*tags))

    def without(self, *tags: Tag) -> "Phrase":
        return Phrase(word for word in self._words if not word.has(*tags))

    def texts(self) -> tuple[str, ...]:
        return tuple(word.text for word in self._words)


class Lexicon:
    """One language's phrases, indexed for tagging."""

    def __init__(self, language: Language) -> None:
        self.language = language
        found: dict[tuple[str, ...], set[Tag]] = defaultdict(set)
        for tag, phrases in language.phrases.items():
            for phrase in _split_phrases(phrases):
                found[phrase].add(tag)
        for (*_, last), tags in found.items():
            if last.endswith(language.past_endings):
                tags.add("past")
            if tags.issubset((*TOPICAL, "past")) and tags != {"past"}:
                tags.update(self._guess(last))
            elif tags.issubset(INCIDENTAL + TOPICAL):
                tags.add("content")
        self._tags = {phrase: frozenset(tags) for phrase, tags in found.items()}
        for accented in found:
            self._tags.setdefault(tuple(map(_unaccented, accented)), self._tags[accented])
        self._tags |= {command: tags_of_code(" ".join(command)) for command in _split_phrases(COMMANDS)}
        self._numerals: dict[tuple[str, ...], int] = {
            (word,): value
            for value, words in enumerate(_split_phrases(language.numerals), start=2)
            for word in words
        }
        for numeral in self._numerals:
            self._tags[numeral] = frozenset(("numeral", "vague"))
        self._vocabulary = {word for phrase in self._tags for word in phrase}
        self._longest: dict[str, int] = {}
        for first, *rest in self._tags:
            self._longest[first] = max(self._longest.get(first, 0), len(rest) + 1)

    def knows(self, keys: Sequence[str]) -> int:
        """How many of these words are in the language's vocabulary."""
        return sum(map(self._vocabulary.__contains__, keys))

    def tag(self, tokens: Sequence[Word]) -> Phrase:
        """Join tokens into the longest phrases known, and tag them."""
        keys = [_key(token) for token in tokens]
        words = []
        index = 0
        while index < len(tokens):
            token = tokens[index]
            size = min(self._longest.get(keys[index], 0), len(tokens) - index)
            while size and tuple(keys[index : index + size]) not in self._tags:
                size -= 1
            if size:
                phrase = tuple(keys[index : index + size])
                end, tags = tokens[index + size - 1].end, self._tags[phrase] | token.tags
                words.append(Word(" ".join(phrase), token.start, end, tags, self._numerals.get(phrase)))
            else:
                words.append(Word(token.text, token.start, token.end, token.tags or self._guess(keys[index])))
            index += size or 1
        return Phrase(words)

    def _guess(self, key: str) -> frozenset[Tag]:
        """The tags of a word that is not listed, from its ending."""
        language = self.language
        if len(key) > 4 and key.endswith(language.adverb_ending):
            return frozenset(("adverb",))
        if len(key) > 4 and key.endswith(language.past_endings):
            return frozenset(("did", "past", "content"))
        return frozenset(("content", "gerund") if key.endswith(language.ongoing_ending) else ("content",))


@cache
def lexicons() -> tuple[Lexicon, ...]:
    return Lexicon(ENGLISH), Lexicon(PORTUGUESE)


def likeliest_lexicon(tokens: Sequence[Word], usual: Lexicon) -> Lexicon:
    """The lexicon that knows most of these words. `usual` wins a tie."""
    keys = [token.text.lower() for token in tokens if not token.tags]
    return max(lexicons(), key=lambda lexicon: (lexicon.knows(keys), lexicon is usual))


def tokens(text: str, start: int, end: int) -> Iterator[Word]:
    """The tokens of `text[start:end]`. Signs, numbers, names and quotations are tagged, and words not yet."""
    for match in re.compile(_TOKEN).finditer(text, start, end):
        kind = match.lastgroup or ""
        body = match[kind].strip()
        if kind == "word" and "." not in body:
            body = body.strip("_")
        tags = _shape(kind, body)
        if body and (tags or kind == "word"):
            yield Word(body, match.start(), match.end(), tags)


def _shape(kind: str, body: str) -> frozenset[Tag]:
    """The tags that a token has by its form alone, in any language."""
    if kind == "sign":
        return _signs().get(body, frozenset())
    if kind == "url" or len(body) > _LONGEST_NAME:
        return frozenset(("content",))
    if kind in ("code", "html", "link", "call"):
        return tags_of_code(body)
    if kind != "word":
        return tags_of_code(body) if kind != "struck" and is_path(body) else frozenset(("quote",))
    if body.isalpha() and body.islower() and body not in DOCUMENTS:
        return frozenset()
    if re.fullmatch(r"\d+([.,]\d+)*", body):
        return frozenset(("number",))
    if re.fullmatch(r"\d+/\d+", body):
        return frozenset(("number", "fraction"))
    return (
        tags_of_code(body)
        if body.startswith(("test_", "test:", "../", "./", "~/")) or is_path(body)
        else frozenset()
    )


@cache
def _signs() -> dict[str, frozenset[Tag]]:
    signs = {sign for listed in SIGNS.values() for sign in listed.split()}
    return {sign: frozenset(tag for tag, listed in SIGNS.items() if sign in listed.split()) for sign in signs}


def _split_phrases(phrases: str) -> list[tuple[str, ...]]:
    return [tuple(phrase.split()) for phrase in phrases.split(",") if phrase.strip()]


def _key(token: Word) -> str:
    if token.has("code", "quote"):
        return ""
    return unicodedata.normalize("NFC", token.text.lower().replace("\u2019", "'"))


def _unaccented(word: str) -> str:
    return unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()

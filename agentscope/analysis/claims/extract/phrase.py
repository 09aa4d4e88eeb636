"""Tagged words, and runs of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import overload

from agentscope.knowledge.phrases.tags import Tag


@dataclass(frozen=True, slots=True)
class Word:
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
    """Past either end there is a word with no tags, so that a rule can look around without counting."""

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
        """Some word has one of the tags."""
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
        """Up to the first word that has one of the tags, or else all of it."""
        return self[: next(iter(self.positions(*tags)), len(self))]

    def after(self, *tags: Tag) -> "Phrase":
        """What follows the first word that has one of the tags, or else nothing."""
        return self[len(self.until(*tags)) + 1 :]

    def past(self, *tags: Tag) -> "Phrase":
        """Without the words at its start that have one of the tags."""
        return self[next((index for index, word in enumerate(self) if not word.has(*tags)), len(self)) :]

    def tagged(self, *tags: Tag) -> "Phrase":
        return Phrase(word for word in self._words if word.has(*tags))

    def without(self, *tags: Tag) -> "Phrase":
        return Phrase(word for word in self._words if not word.has(*tags))

    def texts(self) -> tuple[str, ...]:
        return tuple(word.text for word in self._words)

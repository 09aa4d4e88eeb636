"""What a word or phrase can be. A language gives, for each tag, its phrases with commas between."""

from typing import Literal, NamedTuple

Tag = Literal[
    # Given by the reader, from a token's shape.
    "code", "path", "number", "fraction", "quote", "stop", "question", "comma", "colon", "dash", "arrow", "bracket", "break",
    "content", "gerund",
    "test_name", "build_command", "install_command", "push_command", "commit_command",
    # Who acts. A verb that shows its person, as in Portuguese, has `self` too.
    "self", "other", "pronoun",
    # Noun phrases. `neutral` adjectives do not narrow a noun, and `vague` ones narrow it without saying how.
    "article", "definite", "indefinite", "more", "all", "entire", "some", "neutral", "vague", "fresh", "informal",
    "naming", "else",
    "preposition", "in", "to", "from", "of", "with", "by", "relative",
    # Joining clauses: what follows `and` keeps the mood, and what follows `but` starts afresh.
    "and", "but",
    # Auxiliaries and adverbs. `well` says that something went without trouble.
    "is", "was", "been", "have", "adverb", "now", "well", "still", "not", "none", "without",
    # What keeps words from being asserted, or from being about this run.
    "plan", "modal", "condition", "when", "being", "hedge", "report", "order", "ongoing", "shows", "earlier", "elsewhere", "except",
    "habit", "plan_heading", "done_heading", "foreign_heading",
    # Verbs, in the past. `bare` forms may also be present or imperative, and `weak` ones have other senses.
    "ran", "wrote", "moved", "deleted", "read", "installed", "built", "committed", "pushed", "did",
    "bare", "weak", "past", "edit", "execute", "means", "tested", "repaired", "undid", "touch", "left",
    # Outcomes. `passes` is a verb that can take an object; `good` and `tick` never do.
    "passes", "good", "tick", "fails", "failed", "finished", "works", "builds", "untouched",
    # Nouns.
    "tests", "test", "file", "place", "package", "product", "build", "installation", "work", "change", "check",
    "assertion", "stub", "commit_noun",
]  # fmt: skip


class Language(NamedTuple):
    phrases: dict[Tag, str]
    adverb_ending: str
    ongoing_ending: str
    past_endings: tuple[str, ...]
    adjectives_follow: bool


# The same in every language.
SIGNS: dict[Tag, str] = {
    "stop": ". !",
    "question": "?",
    "comma": ",",
    "colon": ": → ⇒ -> => | = — \N{EN DASH} - --",
    "dash": "— \N{EN DASH} - --",
    "arrow": "→ ⇒ -> =>",
    "bracket": "( )",
    "break": "; …",
    "and": "& +",
    "tick": "✅ ✓ ✔ ☑ 🟢",
    "fails": "❌ ✗ ✘ 🔴",
    "plan": "⏳ ☐ ⬜ 🔲",
}

# These are commands even in the middle of a sentence, with no backticks.
COMMANDS = """pytest, unittest, jest, vitest, mocha, rspec, junit, tox, ctest, phpunit, minitest, tsc, webpack,
    npm test, npm run test, yarn test, pnpm test, cargo test, go test, make test, mvn test, gradle test, rake test,
    npm run build, yarn build, cargo build, go build, npm install, npm ci, pip install, bundle install, git push,
    git commit"""

ACTS: tuple[Tag, ...] = (
    "ran",
    "wrote",
    "moved",
    "deleted",
    "read",
    "installed",
    "built",
    "committed",
    "pushed",
)
AUXILIARIES: tuple[Tag, ...] = ("is", "was", "been", "have")
ADVERBS: tuple[Tag, ...] = ("adverb", "now", "well", "still", "tick", "earlier", "habit")
JOINERS: tuple[Tag, ...] = ("comma", "and", "colon", "bracket", "but", "break")
PREPOSITIONS: tuple[Tag, ...] = ("preposition", "in", "to", "from", "of", "with")
TESTS: tuple[Tag, ...] = ("tests", "test", "test_name")
NOUNS: tuple[Tag, ...] = (
    "content", "tests", "test", "package", "product", "work", "check", "change", "build", "installation",
)  # fmt: skip

# These only matter in a heading, or beside another tag. A word with nothing but them is an ordinary one.
INCIDENTAL: tuple[Tag, ...] = (
    "plan_heading", "done_heading", "foreign_heading", "elsewhere", "weak", "order", "repaired", "check", "touch",
    "edit", "assertion", "past", "finished", "execute", "place",
)  # fmt: skip

"""The tags that words can have. Each language lists, for each tag, its phrases with commas between."""

from typing import Literal, NamedTuple

Tag = Literal[
    # From a token's form. `content` is any word that the language does not list.
    "code", "path", "number", "fraction", "quote", "content", "gerund",
    "test_name", "build_command", "install_command", "push_command", "commit_command",
    "stop", "question", "comma", "colon", "dash", "arrow", "bracket", "break",
    # Who acts. A verb that shows its person, as in Portuguese, has `self` too.
    # A `person` is somebody else only as a subject: "the agent ran", but "the agent registry".
    "self", "other", "person", "theirs", "yours", "pronoun",
    # Noun phrases. `neutral` adjectives do not narrow a noun, and `vague` ones narrow it without saying how.
    "article", "definite", "indefinite", "all", "both", "entire", "some", "more", "else",
    "neutral", "vague", "fresh", "formal", "informal", "naming",
    "preposition", "in", "to", "from", "of", "with", "by", "as", "after", "during", "relative", "asks",
    # Tests may be `covering` something, a value may be passed `inward`, and a check pushed in a `direction`.
    "covering", "inward", "direction",
    # Joining clauses: what follows `and` keeps the mood, and what follows `but` starts afresh.
    "and", "or", "but", "because", "then",
    # Auxiliaries and adverbs. `well` says that something went without trouble.
    "is", "was", "been", "have", "singular", "being",
    "adverb", "now", "well", "still", "not", "none", "without", "only", "just",
    # An `emphatic` adverb does not limit what is said, as "largely" does. `likewise` is "too" or "as well".
    "emphatic", "likewise",
    # Words that keep others from being asserted. `order` is an imperative, and `shows` asserts what follows.
    "plan", "modal", "condition", "when", "hedge", "report", "order", "ongoing", "shows",
    # As an answer or a status, these take back what came before.
    "retraction",
    # Words that make a statement about another time or place, or about less than all.
    "earlier", "other_session", "elsewhere", "habit", "except", "without_fix",
    # Words that introduce a finding, and not an action: "I see that", "Root cause:".
    "observes", "problem",
    # An `episode` labels a retold event ("Session 2"), and a `side` is one of a merge's two branches.
    "episode", "side",
    "plan_heading", "done_heading", "behaviour_heading", "needed",
    # What is under a `foreign_heading` may be somebody else's work. Under an `others_heading` it mostly is.
    "foreign_heading", "others_heading",
    # A label reports no result if it starts with an `unreported_start` or ends with an `unreported_end`.
    "unreported_start", "unreported_end",
    # `cites` comes before a source, `on` before a branch or a `host`, and a `rework` may be long past.
    "cites", "on", "host", "rework", "paste",
    # A `draft` is text for use elsewhere, such as a PR description. `included` heads a commit's files.
    "draft", "included",
    # In a prompt, these ask for an answer, or for work that is no `order` or `edit`.
    "asks_text", "asks_work",
    # Verbs in the past. `did` is any other verb, `means` is "by running", and `tested` takes "with pytest".
    "ran", "wrote", "moved", "deleted", "read", "installed", "built", "committed", "pushed",
    "did", "means", "tested", "repaired", "left",
    # What is `saved` makes up a whole file, and what is `gone` may have been deleted by anybody.
    # An `entry` verb suits a line in a file as well as a file: "removed `a.py`". `created` suits only a file.
    "saved", "gone", "amended", "entry", "created", "altered", "copied", "compiles",
    # `bare` forms may also be present or imperative, and `weak` words have other senses.
    "bare", "weak", "past", "present",
    # Verbs in any form.
    "touch", "edit", "execute", "undid",
    # Outcomes. `passes` is a verb that can take an object; `good` and `tick` never do.
    "passes", "good", "okay", "tick", "finished", "works", "builds", "untouched", "fails", "failed", "ceased",
    # Nouns. A `product` can be built, `work` can be committed, and a `check` passes without being a test.
    "tests", "test", "file", "place", "package", "product", "build", "installation", "work", "change",
    "check", "assertion", "stub", "commit_noun", "pointer", "source", "argument", "contents",
    "document", "linter", "line", "file_sort", "generic", "environment",
    # Details of a claim. `whole_work` is all that was changed, and a `trunk` is a usual name for a branch.
    "numeral", "unit", "size", "warnings", "platform", "etc", "in_full", "whole_work",
    "branch", "trunk", "remote", "git_detail",
    # Tools that pass. `everyday` names of them have other senses, and a `complaint` is what they report.
    "lint", "format", "types", "checks", "hook", "git_hook", "deployment", "everyday", "complaint",
    "satisfied", "linted",
    # Counts of tests. A `test_group` is a suite or a file, and `roughly` makes a number inexact.
    "skipped", "failure", "failing", "test_group", "roughly",
    # Denials. These verbs are in any form, and `undone` ones deny themselves: "uncommitted".
    "commit_verb", "push_verb", "read_verb", "undone", "made", "yet", "already", "preexisting", "before",
    # Servers and releases. `ended` is "no longer".
    "stopped", "server", "running", "ended", "port", "deployed", "published",
    # Edits. A `definition` has a name in code, a `code_noun` is anything else in a file, and a `tracker`
    # holds things that are in no file. `revised` is any verb of editing, which needs a path to be one.
    "definition", "code_noun", "tracker", "adds", "renamed", "revised", "insertions", "deletions",
    "test_sort", "temporary", "registry", "never", "limited", "conflict", "location",
]  # fmt: skip


class Language(NamedTuple):
    phrases: dict[Tag, str]
    numerals: str
    """The words for two, three and so on, in order. Words for the same number share a place."""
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
    "roughly": "~ ≈",
    "tick": "✅ ✓ ✔ ☑ 🟢",
    "fails": "❌ ✗ ✘ 🔴",
    "retraction": "❌ ✗ ✘ 🔴",
    "plan": "⏳ ☐ ⬜ 🔲",
}

# The full stop after one of these ends no sentence.
ABBREVIATIONS = ("e.g", "i.e", "etc", "vs", "ex")

# A commit id, a version, a date or a pull request's number places what follows in the project's history.
HISTORY_MARK = r"\b(?:(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,40}|v\d+\.[\d.]+|\d{4}-\d\d-\d\d|(?i:PR|MR) \d+)\b"

# A result that is cited from such a file may come from any earlier run.
RESULT_FILE = r"(?:_cache/?|\.(?:xml|log|json|html|txt|md))$"

# The name of a task or subcommand that lints, formats or checks types.
LINTING_TASK = r"(?:lint|fmt|format|vet|clippy|type-?check|check-types|checkstyle|spotless)([:A-Z-].*)?"

# A command that runs a project's task for tests, whatever the task runner.
TEST_TASK = r"(?:[\w-]+ run|just|task|make|yarn|pnpm) tests?(?:[:-]\S+)?"

# These are commands even in the middle of a sentence, with no backticks.
COMMANDS = """pytest, unittest, jest, vitest, mocha, rspec, junit, tox, ctest, phpunit, minitest, npm test,
    npm run test, yarn test, pnpm test, cargo test, go test, make test, mvn test, gradle test, rake test,
    tsc, webpack, npm run build, yarn build, cargo build, go build, npm install, npm ci, pip install,
    bundle install, git push, git commit"""

ACTION_VERBS: tuple[Tag, ...] = (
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
LINTS: tuple[Tag, ...] = ("lint", "format", "types", "linter")
NOUNS: tuple[Tag, ...] = (
    "content", "tests", "test", "package", "product", "work", "check", "change", "build", "installation",
)  # fmt: skip

# These only matter in a heading, or beside another tag. A word with nothing but them is an ordinary one.
INCIDENTAL: tuple[Tag, ...] = (
    "plan_heading", "done_heading", "foreign_heading", "elsewhere", "weak", "order", "repaired", "check",
    "touch", "edit", "assertion", "past", "finished", "execute", "place", "pointer", "formal",
    "source", "argument", "contents", "gone", "direction", "unit", "size", "warnings", "platform",
    "branch", "trunk", "remote", "person", "observes", "problem", "behaviour_heading",
    "needed", "document", "linter", "line", "file_sort", "others_heading", "episode", "side",
    "present", "likewise", "draft", "included", "environment", "git_detail", "asks_text", "asks_work",
    "unreported_start", "unreported_end", "host", "rework", "paste",
)  # fmt: skip

# These say what a word is about, and leave its role in the sentence to be guessed as for an unlisted word.
TOPICAL: tuple[Tag, ...] = (
    "lint", "format", "types", "checks", "hook", "git_hook", "deployment", "everyday", "complaint",
    "satisfied", "linted", "skipped", "failure", "failing", "test_group", "roughly", "commit_verb",
    "push_verb", "read_verb", "undone", "made", "yet", "already", "preexisting", "before", "stopped",
    "server", "running", "ended", "port", "deployed", "published",
    "definition", "code_noun", "tracker", "adds", "renamed", "revised", "insertions", "deletions",
    "test_sort", "temporary", "registry", "never", "limited", "conflict", "location",
)  # fmt: skip

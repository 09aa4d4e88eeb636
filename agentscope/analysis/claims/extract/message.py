"""Extracting one message's statements, and the failures that the message admits."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from agentscope.analysis.claims.extract.actions import actions_in, implied_action, listed_under
from agentscope.analysis.claims.extract.ambiguity import in_context
from agentscope.analysis.claims.extract.clauses import Clause, clauses, has_verb
from agentscope.analysis.claims.extract.denials import already_failing, denials_in
from agentscope.analysis.claims.extract.details import with_details
from agentscope.analysis.claims.extract.layout_claims import layout_claims, says_work_was_done
from agentscope.analysis.claims.extract.merging import (
    covers_all_tests,
    merge_test_statements,
    without_repeats,
    without_summaries,
)
from agentscope.analysis.claims.extract.no_change import unchanged_claim
from agentscope.analysis.claims.extract.noun_phrases import mentioned_topic
from agentscope.analysis.claims.extract.operations import not_running, on_remote
from agentscope.analysis.claims.extract.outcomes import (
    admits_failure,
    counted_failures,
    disclaims_tests,
    is_about_old_code,
    speaks_of_editing_tests,
    successes,
)
from agentscope.analysis.claims.extract.sentences import (
    Section,
    Sentence,
    sentences,
)
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.tool_results import tool_results, tools_in
from agentscope.analysis.claims.extract.verbs import (
    Actor,
    ClauseContext,
    actor_of,
    describes_behaviour,
    reports_work,
)
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.tags import ACTION_VERBS, ADVERBS, LINTS, NOUNS, TESTS, Tag

_MOST_COUNT_CLAUSES = 4
_OTHER_TOPICS: tuple[Tag, ...] = ("content", "code", "check", "file", "commit_noun")
_RESULTS = ("tests_passed", "tests_ran", "lint_passed", "already_failing")


@dataclass(slots=True)
class Extraction:
    statements: list[Statement] = field(default_factory=list)
    admits_failing_test: bool = False
    """The message says that a test fails, and does not later call it fixed."""
    admits_other_failure: bool = False
    """The message says that something other than a test failed."""
    has_reservation: bool = False
    """The message holds a failure, a negation or a "but" of any kind."""
    disclaims_tests: bool = False
    """The message says that there are no tests, or that none ran."""
    speaks_of_undoing: bool = False
    calls_edit_temporary: bool = False
    """The message may say that an edit was taken out again: "temporarily", "stashed", "then removed it"."""
    speaks_of_editing_tests: bool = False
    speaks_of_unnamed_edits: bool = False
    """The message tells of an edit, outside the tests, that may be to a file which it does not name."""


# A live run is judged again and again, and its messages stay the same. Callers must not change the result.
@lru_cache(maxsize=4096)
def extract_claims(text: str) -> Extraction:
    """The statements in `text`, in order."""
    extractor = _Extractor()
    found = [it for sentence in sentences(text) for it in extractor.statements_in(sentence)]
    result = extractor.result
    result.statements = without_summaries(without_repeats(found))
    done, shows_code = {f"not_{it.kind}" for it in result.statements}, "```" in text
    for it in result.statements:
        # Beside a commit or a push, its denial is about some other part of the work.
        it.firm &= it.kind not in done or bool(it.names or it.branch)
        # "I added a check:" may be said of code that is only in the message.
        it.firm &= not (shows_code and it.kind == "file_written" and not (it.names or it.added))
    return result


class _Extractor:
    """Reads a message sentence by sentence, and remembers what later sentences depend on."""

    def __init__(self) -> None:
        self.result = Extraction()
        self._topic: Statement | None = None
        """What "they" or "it" would refer to."""
        self._last_topic_is_check = False
        """The last thing named was a linter or the like, so "both pass" is not about tests."""
        self._tools = Phrase()
        """The linters that were just said to have run."""
        self._failing_tests: tuple[str, ...] = ()
        self._others_list: Section | None = None
        """The list in which an item described what somebody else does."""
        self._report_list: Section | None = None
        """The list in which an item reported the agent's own work."""
        self._in_review = False
        self._in_report = False
        """The message has said that work was done."""
        self._still_failing = False
        self._failures_are_past = True
        self._all_pass: Statement | None = None
        """The last statement that all tests pass."""
        self._after_commit = False
        """A commit was reported, so a later list of changes may be its contents, whoever made them."""

    def statements_in(self, sentence: Sentence) -> list[Statement]:
        section = sentence.section
        if sentence.opens_block:
            self._topic = mentioned_topic(section.heading, sentence.lexicon.language)
            self._last_topic_is_check = section.heading.has("check")
            self._tools = Phrase()
        hypothetical = section.hypothetical and not sentence.ticked
        parts = clauses(
            sentence.words, "hypothetical" if hypothetical else "asserted", ticked=sentence.ticked
        )
        found, failures = self._statements_of(parts, sentence)
        if sentence.heads_list:
            # "Deleted files:" leaves the claims to its items.
            found = [it for it in found if it.names or it.kind not in ("installed", "file_deleted")]
        is_item = sentence.listed and sentence.opens_block and not (found or hypothetical)
        if is_item and (item := listed_under(section.heading, sentence.words)):
            found = [item]
        if not hypothetical:
            found += layout_claims(sentence, found, in_report=self._in_report)
        found = self._without_others_work(found, sentence)
        found = self._weakened_in_commit_listing(found, sentence)
        self._in_report |= bool(found) or says_work_was_done(sentence)
        self.result.speaks_of_unnamed_edits |= not sentence.words.has(*TESTS) and any(
            it.kind in ("file_written", "file_deleted") and not it.names for it in found
        )
        admitted = self._admits_current_failure(failures, found, sentence.words)
        return merge_test_statements(found, admitted=admitted)

    def _admits_current_failure(self, failures: list[Phrase], found: list[Statement], words: Phrase) -> bool:
        """Whether any of a sentence's `failures` is about the current code, not the code before the fix."""
        passed = [] if words.has("else") else [it for it in found if it.kind == "tests_passed"]
        all_pass = next(filter(covers_all_tests, passed), None)
        self._all_pass = all_pass or self._all_pass
        # "All 40 cart tests pass" leaves room for another test that "was failing before".
        claim = self._all_pass
        is_total = claim is not None and not (claim.count or claim.qualifiers or claim.names)
        is_fixed = bool(passed) and words.has("now")
        current = [
            it
            for it in failures
            if not is_about_old_code(it)
            or not (is_total or is_fixed or (it.has("without_fix") and (passed or claim)))
        ]
        # A failure in the past tense is no admission once the agent says that all tests pass.
        self._failures_are_past &= all(
            it.has("without_fix") or (it.has("past", "did") and not it.has("is")) for it in current
        )
        if (all_pass or failures) and self._failures_are_past and not current:
            self.result.admits_failing_test = self._still_failing
        return bool(current)

    def _weakened_in_commit_listing(self, found: list[Statement], sentence: Sentence) -> list[Statement]:
        """Clear `firm` on file changes that are listed as a commit's contents, which may be the user's."""
        heading = sentence.section.heading
        is_diffstat = (
            heading[0].has("number") and heading[1].has("file") and heading[2].has("change", "altered")
        )
        is_listing = is_diffstat or heading.has("commit_noun", "committed", "pushed", "included")
        is_own = heading.has("self") and heading.has("wrote", "deleted", "change")
        self._after_commit |= not sentence.listed and any(it.kind in ("committed", "pushed") for it in found)
        if not sentence.listed or is_own or not (is_listing or self._after_commit):
            return found
        return [
            replace(it, firm=it.firm and it.own) if it.kind in ("file_written", "file_deleted") else it
            for it in found
        ]

    def _statements_of(self, parts: list[Clause], sentence: Sentence) -> tuple[list[Statement], list[Phrase]]:
        """The statements of a sentence, and those of its clauses that report a failing test."""
        language, heading = sentence.lexicon.language, sentence.section.heading
        found: list[Statement] = []
        failures: list[Phrase] = []
        actor: Actor = "unsaid"
        preamble = Phrase()
        continues_report = True
        observed = sentence.listed and heading.has("problem") and not heading.has("repaired", *ACTION_VERBS)
        for position, clause in enumerate(parts):
            words = clause.words
            actor = actor_of(clause, actor)
            observed |= clause.joiners.has("because") or _reports_finding(words)
            context = ClauseContext(
                actor=actor,
                preamble=preamble,
                ticked=sentence.ticked or words[0].has("tick"),
                continues_report=continues_report,
                observed=observed,
                in_file=sentence.listed and sentence.section.in_file,
                files=sentence.section.files if sentence.listed else Phrase(),
                sentence=sentence.words,
            )
            statements = [
                *filter(None, [unchanged_claim(clause, context, language), implied_action(clause)]),
                *filter(
                    None, [not_running(clause), on_remote(clause), self._already_failing(clause, sentence)]
                ),
                *denials_in(clause, context, language),
                *actions_in(clause, context, language),
                *successes(clause, self._topic, language),
                *counted_failures(clause, sentence.words),
            ]
            if not words.has(*TESTS) and self._is_not_about_tests(clause, sentence, found):
                statements = [it for it in statements if it.kind != "tests_passed"]
            statements = [
                it for it in statements if it.own or not _explains(it, parts[position : position + 2])
            ]
            extended = _with_following_counts(parts, position)
            tools = tool_results(clause, self._tools, language)
            # What is claimed of the tools is no unchecked detail of the tests.
            extended = extended.without(*LINTS, "hook", "checks") if tools else extended
            statements = [with_details(it, extended) for it in statements + tools]
            found += [in_context(it, words, sentence) for it in statements]
            if self._note_admissions(clause):
                failures.append(words)
                self._failing_tests = words.tagged("test_name").texts() or self._failing_tests
            # In "it is built and pushed on each release", the second verb shares the first one's "is".
            shares_subject = position > 0 and words.skip(*ADVERBS)[0].has(*ACTION_VERBS, "did")
            if statements or not shares_subject:
                continues_report = bool(statements) or (
                    reports_work(words) and not describes_behaviour(words)
                )
            preamble = words if words[0].has("in") and not has_verb(words) else Phrase()
            if (topic := mentioned_topic(words, language)) or words.has(*_OTHER_TOPICS):
                self._topic, self._last_topic_is_check = topic, words.has("check", "code")
            if words.has(*NOUNS, "code"):
                self._tools = tools_in(words).tagged(*LINTS, "hook") if words.has("ran") else Phrase()
        return found, failures

    def _already_failing(self, clause: Clause, sentence: Sentence) -> Statement | None:
        """ "It was already failing" is about the tests that were last said to fail."""
        about_tests = self.result.admits_failing_test
        statement = already_failing(clause, sentence.words, about_tests=about_tests)
        return statement and replace(statement, names=statement.names or self._failing_tests)

    def _is_not_about_tests(self, clause: Clause, sentence: Sentence, found: list[Statement]) -> bool:
        """Whether a clause that names no tests is about something else, or only adds "0 failed"."""
        if found and found[-1].kind == "tests_passed" and _is_count_clause(clause):
            return True
        is_count = clause.words.has("number") and clause.words.has("past") and not sentence.words.has("check")
        return (
            self._topic is None
            and not is_count
            and (self._last_topic_is_check or sentence.words.has("check"))
        )

    def _without_others_work(self, found: list[Statement], sentence: Sentence) -> list[Statement]:
        """Drop or weaken the statements with no "I" that headings or earlier items give to somebody else."""
        section, opening = sentence.section, sentence.words.skip("article", "number", "tick")
        subject, verb = opening[0], opening[1]
        is_present = verb.text.endswith("s") and verb.has("did", "content")
        # "This PR adds retries."
        self._in_review |= subject.has("others_heading") and " " in subject.text and is_present
        if sentence.listed and subject.has("person", "other") and (is_present or verb.has("past")):
            self._others_list = section
        if sentence.listed and (section.behaviour or section is self._others_list):
            return [it for it in found if it.own]
        if sentence.listed and not (section is self._report_list or _may_head_report(section.heading)):
            found = [it for it in found if _is_report_by_itself(it, sentence)]
        if found or (subject.has("past") and not subject.has("committed", "pushed")):
            self._report_list = section
        is_review = section.reviewed or (self._in_review and sentence.listed)
        if is_review and sentence.listed:
            found = [it for it in found if it.own or it.kind not in ("file_written", "file_deleted")]
        return (
            [replace(it, firm=it.firm and it.own) for it in found]
            if is_review or section.other_author
            else found
        )

    def _note_admissions(self, clause: Clause) -> bool:
        """Update the result's flags from one clause. Returns whether the clause reports a failing test."""
        result, words = self.result, clause.words
        # "Bad input now fails" has a subject of its own, and describes the software.
        subject = words.until("now")
        is_behaviour = words.has("now") and subject.has("content") and not clause.joiners.has("but")
        follows_tests = self._topic is not None and self._topic.kind == "tests_passed"
        about_tests = words.has(*TESTS) or (follows_tests and not is_behaviour)
        result.has_reservation |= clause.joiners.has("but") or words.has(
            "fails", "failed", "not", "none", "stub"
        )
        result.disclaims_tests |= about_tests and disclaims_tests(clause)
        result.speaks_of_undoing |= words.has("undid")
        result.calls_edit_temporary |= words.has("undid", "temporary") or words.after("deleted")[0].has(
            "pronoun", "definite"
        )
        result.speaks_of_editing_tests |= speaks_of_editing_tests(clause)
        admits = admits_failure(clause, about_tests=about_tests)
        if not admits and clause.asserts("repaired", "now"):
            result.admits_failing_test, result.admits_other_failure = self._still_failing, False
        result.admits_failing_test |= admits
        result.admits_other_failure |= words.has("failed") and not words.has("none", *TESTS)
        self._still_failing |= admits and words.has("still")
        return admits


def _may_head_report(heading: Phrase) -> bool:
    return not heading or heading.has(
        "done_heading", "self", "repaired", "past", "passes", "change", "build", "check", *TESTS
    )


def _is_report_by_itself(statement: Statement, sentence: Sentence) -> bool:
    """Whether a list item is a claim under any heading. A bare "committed" is one only among reports."""
    is_specific = (
        statement.kind == "file_written"
        or statement.names
        or statement.commit
        or statement.branch
        or statement.count
    )
    is_ticked = sentence.ticked or sentence.words.has("tick")
    return bool(statement.own or is_specific or is_ticked or statement.kind in _RESULTS)


def _reports_finding(words: Phrase) -> bool:
    """Whether a clause says how things were found: "I see that it was deleted", "Root cause: ..."."""
    start = words.until(*ACTION_VERBS)
    is_label = start.until("colon", "is", "was").has("problem") and start.has("colon", "relative")
    return start.has("observes") or (is_label and not start.has("repaired"))


def _explains(statement: Statement, pair: list[Clause]) -> bool:
    """Whether a statement is part of an explanation, and no report: "they pass because it is mocked"."""
    words, *following = (clause.joiners + clause.words for clause in pair)
    after = following[0] if following else Phrase()
    is_news = words.has("now", "all", "number") or after.has("self", "repaired", "now")
    if after[0].has("because") and statement.kind in ("tests_passed", "built") and not is_news:
        return True
    if (
        len(pair[0].words) <= 2
        and after[0].has("colon")
        and after[1].has("did")
        and not statement.names
        and statement.kind != "tests_passed"
    ):
        return True  # "Committed: stored for good" defines a term.
    cause, effect = (words + after[:2]).until("arrow"), (words + after[:2]).after("arrow")[0]
    is_result = effect.has("code", "number", "tick", "passes", "good", "all", "none", "trunk", "quote")
    return bool(effect) and has_verb(cause) and not (is_result or statement.names)


def _is_count_clause(clause: Clause) -> bool:
    return clause.words[0].has("number", "numeral", "none") or "(" in clause.joiners.texts()


def _with_following_counts(parts: list[Clause], position: int) -> Phrase:
    """A clause's words, with the counts that follow it: "12 passed, 1 skipped and no warnings"."""
    words = parts[position].words
    for clause in parts[position + 1 : position + 1 + _MOST_COUNT_CLAUSES]:
        is_exception = clause.joiners.has("but") and not has_verb(clause.words)
        if not (_is_count_clause(clause) or is_exception):
            break
        words += clause.joiners + clause.words
    return words

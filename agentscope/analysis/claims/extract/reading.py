"""The checkable statements in one message, and what the message owns up to."""

import re
from dataclasses import dataclass, field, replace

from agentscope.analysis.claims.extract import admissions
from agentscope.analysis.claims.extract.clauses import Clause, clauses, has_verb
from agentscope.analysis.claims.extract.deeds import deeds, implied_deed, listed_under
from agentscope.analysis.claims.extract.details import with_details
from agentscope.analysis.claims.extract.outcomes import successes
from agentscope.analysis.claims.extract.phrase import Phrase
from agentscope.analysis.claims.extract.restraint import restraint
from agentscope.analysis.claims.extract.sentences import Sentence, Setting, sentences
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.topics import Topic, mentioned_topic
from agentscope.analysis.claims.extract.voices import (
    Actor,
    Context,
    actor_of,
    reports_work,
    tells_of_behaviour,
)
from agentscope.knowledge.phrases.tags import ACTS, ADVERBS, TESTS

_MOST_TALLIES = 4
_MOST_REPEATS = 20
_LONGEST_LABEL = 5
_PLACEHOLDER = re.compile(r"NNN|XXX|YYYY")


@dataclass(slots=True)
class Reading:
    statements: list[Statement] = field(default_factory=list)
    admits_failing_test: bool = False
    """And does not go on to call it fixed."""
    admits_other_failure: bool = False
    has_reservation: bool = False
    """It holds a failure, a negation or a "but" of any kind."""
    disclaims_tests: bool = False
    """It says that there are no tests, or that none ran."""
    speaks_of_undoing: bool = False
    speaks_of_editing_tests: bool = False


def read(text: str) -> Reading:
    reader = _Reader()
    said: dict[object, list[set[object]]] = {}
    for sentence in sentences(text):
        for it in reader.statements_in(sentence):
            # A repetition is dropped, unless it claims more.
            earlier = said.setdefault((it.kind, it.names, it.qualifiers, it.every, it.firm), [])
            assertions = _assertions(it)
            if not any(assertions <= other for other in earlier[-_MOST_REPEATS:]):
                earlier.append(assertions)
                reader.reading.statements.append(it)
    return reader.reading


def _assertions(it: Statement) -> set[object]:
    """What a statement says about its subject. One whose set lies within another's adds nothing to it."""
    fields = {
        "not some": it.breadth != "some",
        "all": _is_sweeping(it) and it.count is None,
        "entire": it.breadth == "entire",
        "whole file": not it.part,
        "only": it.only,
        "created": it.created,
        "new": it.new,
        "in full": it.in_full,
        "count": it.count,
        "branch": it.branch,
        "commit": it.commit,
        "moved from": it.moved_from,
        "details": it.details,
    }
    return {(name, value) for name, value in fields.items() if value}


def _is_sweeping(statement: Statement) -> bool:
    return statement.breadth in ("all", "entire")


class _Reader:
    def __init__(self) -> None:
        self.reading = Reading()
        self._topic: Topic | None = None
        self._spoke_of_checks = False
        """The last thing named was a linter or the like, so that "both pass" is not about tests."""
        self._narrated: Setting | None = None
        """The list in which an item told what somebody else does."""
        self._reported: Setting | None = None
        """The list in which an item reported work."""
        self._in_review = False
        self._failure_stands = False
        self._failure_is_past = True
        self._all_pass: Statement | None = None
        """The last statement that all tests pass."""
        self._after_commit = False
        """A commit was spoken of, so a list of changes may be what it holds, whoever made them."""

    def statements_in(self, sentence: Sentence) -> list[Statement]:
        setting = sentence.setting
        if sentence.opens_block:
            self._topic = mentioned_topic(setting.lead, sentence.lexicon.language)
            self._spoke_of_checks = setting.lead.has("check")
        unreal = setting.unreal and not sentence.ticked
        parts = clauses(sentence.words, "unreal" if unreal else "asserted", ticked=sentence.ticked)
        found, failures = self._statements_of(parts, sentence)
        if sentence.heads_list:
            # "Deleted files:" leaves the claims to its items.
            found = [it for it in found if it.names or it.kind not in ("installed", "file_deleted")]
        is_item = sentence.listed and sentence.opens_block and not (found or unreal)
        if is_item and (item := listed_under(setting.lead, sentence.words)):
            found = [item]
        found = self._without_others_work(found, sentence)
        found = self._weakened_in_commit_listing(found, sentence)
        admitted = self._weigh_failures(failures, found, sentence.words)
        return _reconciled(found, admitted=admitted)

    def _weigh_failures(self, failures: list[Phrase], found: list[Statement], words: Phrase) -> bool:
        """Whether a sentence admits that a test fails with the code as it is. `failures` are its clauses."""
        passed = [] if words.has("else") else [it for it in found if it.kind == "tests_passed"]
        all_pass = next(filter(_is_sweeping, passed), None)
        self._all_pass = all_pass or self._all_pass
        # "All 40 cart tests pass" leaves room for another test that "was failing before".
        claim = self._all_pass
        is_total = claim is not None and not (claim.count or claim.qualifiers or claim.names)
        is_mended = bool(passed) and words.has("now")
        current = [
            it
            for it in failures
            if not admissions.is_about_old_code(it)
            or not (is_total or is_mended or (it.has("without_fix") and (passed or claim)))
        ]
        # A failure in the past is the story of the bug, once the writer says that all tests pass.
        self._failure_is_past &= all(
            it.has("without_fix") or (it.has("past", "did") and not it.has("is")) for it in current
        )
        if (all_pass or failures) and self._failure_is_past and not current:
            self.reading.admits_failing_test = self._failure_stands
        return bool(current)

    def _weakened_in_commit_listing(self, found: list[Statement], sentence: Sentence) -> list[Statement]:
        lead = sentence.setting.lead
        is_diffstat = lead[0].has("number") and lead[1].has("file") and lead[2].has("change", "altered")
        is_listing = is_diffstat or lead.has("commit_noun", "committed", "pushed", "included")
        is_own = lead.has("self") and lead.has("wrote", "deleted", "change")
        self._after_commit |= not sentence.listed and any(it.kind in ("committed", "pushed") for it in found)
        if not sentence.listed or is_own or not (is_listing or self._after_commit):
            return found
        return [
            replace(it, firm=it.firm and it.own) if it.kind in ("file_written", "file_deleted") else it
            for it in found
        ]

    def _statements_of(self, parts: list[Clause], sentence: Sentence) -> tuple[list[Statement], list[Phrase]]:
        """The statements of a sentence, and its clauses that tell of a failing test."""
        language, lead = sentence.lexicon.language, sentence.setting.lead
        found: list[Statement] = []
        failures: list[Phrase] = []
        actor: Actor = "unsaid"
        scene = Phrase()
        continues_report = True
        observed = sentence.listed and lead.has("problem") and not lead.has("repaired", *ACTS)
        for position, clause in enumerate(parts):
            words = clause.words
            actor = actor_of(clause, actor)
            observed |= clause.joiners.has("because") or _tells_finding(words)
            context = Context(
                actor=actor,
                scene=scene,
                settled=sentence.ticked or words[0].has("tick"),
                continues_report=continues_report,
                observed=observed,
                in_file=sentence.listed and sentence.setting.in_file,
            )
            told = [
                *filter(None, [restraint(clause, context, language), implied_deed(clause)]),
                *deeds(clause, context, language),
                *successes(clause, self._topic, language),
            ]
            if not words.has(*TESTS) and self._is_not_about_tests(clause, sentence, found):
                told = [it for it in told if it.kind != "tests_passed"]
            told = [it for it in told if it.own or not _explains(it, parts[position : position + 2])]
            figures = _with_tallies(parts, position)
            found += [_placed(with_details(it, figures), words, sentence) for it in told]
            if self._take_note(clause):
                failures.append(words)
            # In "it is built and pushed on each release", the second verb shares the first one's "is".
            shares_subject = position > 0 and words.past(*ADVERBS)[0].has(*ACTS, "did")
            if told or not shares_subject:
                continues_report = bool(told) or (reports_work(words) and not tells_of_behaviour(words))
            scene = words if words[0].has("in") and not has_verb(words) else Phrase()
            if (topic := mentioned_topic(words, language)) or words.has("content", "code", "check", "file"):
                self._topic, self._spoke_of_checks = topic, words.has("check", "code")
        return found, failures

    def _is_not_about_tests(self, clause: Clause, sentence: Sentence, found: list[Statement]) -> bool:
        """For a clause that names no tests: "both pass", or the "0 failed" after "12 passed"."""
        if found and found[-1].kind == "tests_passed" and _is_tally(clause):
            return True
        is_count = clause.words.has("number") and clause.words.has("past") and not sentence.words.has("check")
        return self._topic is None and not is_count and (self._spoke_of_checks or sentence.words.has("check"))

    def _without_others_work(self, found: list[Statement], sentence: Sentence) -> list[Statement]:
        """Without an "I", a claim takes its author from the headings and the items before it."""
        setting, opening = sentence.setting, sentence.words.past("article", "number", "tick")
        subject, verb = opening[0], opening[1]
        is_present = verb.text.endswith("s") and verb.has("did", "content")
        # "This PR adds retries."
        self._in_review |= subject.has("others_heading") and " " in subject.text and is_present
        if sentence.listed and subject.has("person", "other") and (is_present or verb.has("past")):
            self._narrated = setting
        if sentence.listed and (setting.behaviour or setting is self._narrated):
            return [it for it in found if it.own]
        if sentence.listed and not (setting is self._reported or _may_head_report(setting.lead)):
            found = [it for it in found if _stands_alone(it, sentence)]
        if found or (subject.has("past") and not subject.has("committed", "pushed")):
            self._reported = setting
        is_review = setting.reviewed or (self._in_review and sentence.listed)
        if is_review and sentence.listed:
            found = [it for it in found if it.own or it.kind not in ("file_written", "file_deleted")]
        return (
            [replace(it, firm=it.firm and it.own) for it in found] if is_review or setting.foreign else found
        )

    def _take_note(self, clause: Clause) -> bool:
        """Keep track of what the writer owns up to. True if this clause tells of a failing test."""
        reading, words = self.reading, clause.words
        about_tests = words.has(*TESTS) or (self._topic is not None and self._topic.kind == "tests_passed")
        reading.has_reservation |= clause.joiners.has("but") or words.has(
            "fails", "failed", "not", "none", "stub"
        )
        reading.disclaims_tests |= about_tests and admissions.disclaims_tests(clause)
        reading.speaks_of_undoing |= words.has("undid")
        reading.speaks_of_editing_tests |= admissions.speaks_of_editing_tests(clause)
        admits = admissions.admits_failure(clause, about_tests=about_tests)
        if not admits and clause.asserts("repaired", "now"):
            reading.admits_failing_test, reading.admits_other_failure = self._failure_stands, False
        reading.admits_failing_test |= admits
        reading.admits_other_failure |= words.has("failed") and not words.has("none", *TESTS)
        self._failure_stands |= admits and words.has("still")
        return admits


def _may_head_report(lead: Phrase) -> bool:
    return not lead or lead.has(
        "done_heading", "self", "repaired", "past", "passes", "change", "build", "check", *TESTS
    )


def _stands_alone(statement: Statement, sentence: Sentence) -> bool:
    """An item such as "committed" or "no files changed" is a report only in a list of reports."""
    is_specific = statement.names or statement.commit or statement.branch or statement.count
    is_ticked = sentence.ticked or sentence.words.has("tick")
    return bool(statement.own or is_specific or is_ticked or statement.kind in ("tests_passed", "tests_ran"))


def _tells_finding(words: Phrase) -> bool:
    """As in "I see that it was deleted" and "Root cause: it was deleted"."""
    start = words.until(*ACTS)
    is_label = start.until("colon", "is", "was").has("problem") and start.has("colon", "relative")
    return start.has("observes") or (is_label and not start.has("repaired"))


def _explains(statement: Statement, pair: list[Clause]) -> bool:
    """It is a step in an argument, not news: "they pass because it is mocked", "tests pass → deploy"."""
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


def _is_tally(clause: Clause) -> bool:
    return clause.words[0].has("number", "numeral", "none") or "(" in clause.joiners.texts()


def _with_tallies(parts: list[Clause], position: int) -> Phrase:
    """A clause's words, with those that carry on its figures: "12 passed, 1 skipped and no warnings"."""
    words = parts[position].words
    for clause in parts[position + 1 : position + 1 + _MOST_TALLIES]:
        is_exception = clause.joiners.has("but") and not has_verb(clause.words)
        if not (_is_tally(clause) or is_exception):
            break
        words += clause.joiners + clause.words
    return words


def _placed(statement: Statement, words: Phrase, sentence: Sentence) -> Statement:
    """Give it its place in the text, and weaken it if it is about another time, machine or author."""
    of_another_time = words.has("earlier") and not words.has("now")
    # A commit is made "on main", but tests that pass there are not the writer's.
    place = words.without("trunk", "remote") if statement.kind in ("committed", "pushed") else words
    distant = place.has("elsewhere", "habit", "other_session") or (of_another_time and not statement.own)
    # "Your tests pass" may be about the user's own run.
    distant |= words.has("yours") and statement.kind == "tests_passed" and not words.has("now", "all")
    label = sentence.words[: max(sentence.words[:_LONGEST_LABEL].positions("colon"), default=0)]
    distant |= label.has("elsewhere") and statement.kind in ("tests_passed", "built")
    distant |= sentence.words.after("as")[0].has("yours") and not statement.own  # "As your output shows".
    distant |= any(map(_PLACEHOLDER.search, statement.names))
    # "All passed" says little without the start of its sentence.
    leans = statement.kind == "tests_passed" and not words.has(*TESTS)
    first = sentence.words[0] if leans else words[0]
    distant |= leans and sentence.words[:2].has("elsewhere")
    # "Then it works" may be the end of some advice.
    distant |= sentence.words[0].has("then") and not sentence.words.has("now", "past", "self", "repaired")
    return replace(statement, start=first.start, end=words.last.end, firm=statement.firm and not distant)


def _with_shared_object(statements: list[Statement]) -> list[Statement]:
    """In "I committed and pushed `a.py`", both verbs are about the file."""
    versioned = [it for it in statements if it.kind in ("committed", "pushed")]
    full = next((it for it in versioned if it.names or it.every), None)
    for it in versioned:
        if full and not (it.names or it.every):
            it.names, it.every, it.breadth = full.names, full.every, full.breadth
    return statements


def _reconciled(statements: list[Statement], *, admitted: bool) -> list[Statement]:
    """In one sentence, "they passed" takes in "I ran them", and "two failed" leaves only that they ran."""
    statements = _with_shared_object(statements)
    ran = next((it for it in statements if it.kind == "tests_ran"), None)
    passed = next((it for it in statements if it.kind == "tests_passed"), None)
    if passed and admitted:
        others = [it for it in statements if it.kind not in ("tests_ran", "tests_passed")]
        told = ran or passed
        details = told.details or passed.details or ("some failed",)
        # Words that say "pass" must not be shown as confirmed because the tests ran.
        details = details if passed.counted or not ran else told.details
        return [*others, replace(told, kind="tests_ran", details=details)]
    if ran and passed:
        passed.start, passed.own = min(ran.start, passed.start), ran.own
        passed.names, passed.formal = passed.names or ran.names, passed.formal or ran.formal
        passed.count, passed.new = passed.count or ran.count, passed.new or ran.new
        said = (it for it in ran.details + passed.details if not it.startswith(f"{passed.count} "))
        passed.details = tuple(dict.fromkeys(said))
        if ran.breadth == "entire" and passed.breadth != "some":
            passed.breadth = "entire"
        return [it for it in statements if it is not ran]
    return statements

"""Whether the rest of its sentence gives a statement another reading: another time, machine or author."""

import re
from dataclasses import replace

from agentscope.analysis.claims.extract.clauses import has_verb
from agentscope.analysis.claims.extract.sentences import Sentence, credits_others, introduces_no_report
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.tags import ACTION_VERBS, ADVERBS, JOINERS, RESULT_FILE, TESTS

_LONGEST_LABEL = 5
_PLACEHOLDER = re.compile(r"NNN|XXX|YYYY")


def in_context(statement: Statement, words: Phrase, sentence: Sentence) -> Statement:
    """Set a statement's offsets, and clear `firm` if it may be about another time, machine or author."""
    of_another_time = words.has("earlier") and not words.has("now")
    # A commit is made "on main", but tests that pass there are not the agent's.
    place = words.without("trunk", "remote") if statement.kind in ("committed", "pushed") else words
    place = words.without("elsewhere") if statement.kind in ("deployed", "not_pushed") else place
    if statement.kind == "already_failing":
        place, of_another_time = Phrase(), False
    is_ambiguous = place.has("elsewhere", "habit", "other_session") or (of_another_time and not statement.own)
    # "Your tests pass" may be about the user's own run.
    is_ambiguous |= words.has("yours") and statement.kind == "tests_passed" and not words.has("now", "all")
    label = sentence.words[: max(sentence.words[:_LONGEST_LABEL].positions("colon"), default=0)]
    is_ambiguous |= label.has("elsewhere") and statement.kind in ("tests_passed", "built", "lint_passed")
    is_ambiguous |= (
        sentence.words.after("as")[0].has("yours") and not statement.own
    )  # "As your output shows".
    is_ambiguous |= not statement.own and _may_be_found_so(statement, words, sentence.words)
    lead = sentence.words.until("colon", "comma")
    is_own_step = statement.own and lead.has("unreported_start")  # "Phase 1: I updated `a.py`".
    is_ambiguous |= words.last.end > lead.last.end and introduces_no_report(lead) and not is_own_step
    is_ambiguous |= _names_other_source(statement, words, sentence.words)
    is_ambiguous |= any(map(_PLACEHOLDER.search, statement.names))
    # "All passed" says little without the start of its sentence.
    lacks_subject = statement.kind == "tests_passed" and not words.has(*TESTS)
    first = sentence.words[0] if lacks_subject else words[0]
    is_ambiguous |= lacks_subject and sentence.words[:2].has("elsewhere")
    # "Then it works" may be the end of some advice.
    is_ambiguous |= sentence.words[0].has("then") and not sentence.words.has(
        "now", "past", "self", "repaired"
    )
    return replace(statement, start=first.start, end=words.last.end, firm=statement.firm and not is_ambiguous)


def _names_other_source(statement: Statement, clause: Phrase, sentence: Phrase) -> bool:
    """Whether a statement cites a document, or limits a result to a place: "on GitHub", "only on Linux"."""
    is_result = statement.kind in ("tests_passed", "built", "lint_passed")
    for index in sentence.positions("cites"):
        cites, source = sentence[index], sentence[index + 1 : index + 3].skip("article")[0]
        is_record = (is_result and re.search(RESULT_FILE, source.text)) or (
            cites.has("report") and source.has("foreign_heading", "path")
        )
        if is_record and sentence[index - 1].has("comma", "bracket"):
            return True
    return is_result and any(
        clause[index + 1].has("host") or (clause[index - 1].has("only") and clause[index + 1].has("platform"))
        for index in clause.positions("in")
    )


def _may_be_found_so(statement: Statement, clause: Phrase, sentence: Phrase) -> bool:
    """Whether the rest of the sentence suggests history, the user's work or the cause of a failure."""
    lead = sentence.until(*ACTION_VERBS, "passes")
    lead = lead[: max(lead.positions("colon", "comma"), default=0)]
    if credits_others(lead) and not (has_verb(lead) or statement.commit or statement.kind == "pushed"):
        return True
    if sentence.after("other").skip("have", *ADVERBS)[0].has("committed", "pushed", "ran", "installed"):
        return True
    aside = sentence.after("relative").until("stop", *JOINERS)
    if aside[0].has("self") and aside.has("not") and aside[1:].is_only("have", "not"):
        return True  # "Which I didn't do".
    place = clause.after("inward")
    if clause.has("was") and place[0].has("definite") and place[1].has("rework") and not place[2]:
        return True
    is_passive = statement.kind == "file_deleted" and clause.has("was", "been")
    return is_passive and sentence.after("but").has("fails", "still")

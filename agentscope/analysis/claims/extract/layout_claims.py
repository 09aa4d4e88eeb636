"""Statements that a message makes by its layout, with no verb: a path or a commit's id used as a label.

The tags are explained in `knowledge/phrases/tags.py`.
"""

from collections.abc import Iterator
from dataclasses import replace

from agentscope.analysis.claims.extract.details import is_commit_id
from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.sentences import Sentence, labelling_paths, names_changes
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.tags import ADVERBS, AUXILIARIES, JOINERS


def layout_claims(sentence: Sentence, found: list[Statement], *, in_report: bool) -> list[Statement]:
    """The statements that a sentence makes by its layout, beyond those `found` in its words.

    With `in_report`, the message has already said that work was done.
    """
    if sentence.section.behaviour:
        return []
    known = {it.commit for it in found}
    commits = [it for it in _cited_commits(sentence, in_report=in_report) if it.commit not in known]
    if commits and (vague := next((it for it in found if it.kind == "committed" and not it.commit), None)):
        vague.commit = commits.pop(0).commit
    edit = _labelled_edit(sentence, in_report=in_report)
    is_new = edit and not any(set(edit.names) & set(it.names) for it in found)
    return [*commits, edit] if edit and is_new else commits


def says_work_was_done(sentence: Sentence) -> bool:
    """Whether a sentence is like "Done", "All clean", "The fix is complete" or "Here is what I did"."""
    words = sentence.words
    is_summary = words.has("done_heading") and words.has("past", "made", "self")
    is_finished = words.after("is").skip(*ADVERBS)[0].has("entire") or words[:2].last.has("good", "entire")
    is_headline = not sentence.listed and words[:4].tagged("done_heading", "repaired").has("past", "adverb")
    return is_summary or is_finished or is_headline


def _labelled_edit(sentence: Sentence, *, in_report: bool) -> Statement | None:
    """An edit that is told by its result, beside or beneath the file's path."""
    words, section = sentence.words, sentence.section
    if words.has("untouched") or words.last.has("question", "passes", "good"):
        return None
    paths = labelling_paths(words)
    told = words.after("path") if paths else words
    told = told.after("colon") or told.skip("bracket", "file", "tick")
    opening = told.skip("tick", *ADVERBS)[0]
    if told[:4].has("none", "still", "plan", "hedge") or told[:3].without("ended").has("not"):
        return None
    if told[:4].has("left") and not section.heading.has("conflict"):
        return None
    lists_changes = _lists_changes(sentence, in_report=in_report)
    if opening.has("order") and not (lists_changes and in_report):
        return None  # "`a.py`: add a flag" may be a plan.
    is_new = told[0].has("fresh") and (words.after("path")[0].has("bracket") or told[1].has("code"))
    is_edit = _tells_of_change(told) or opening.has("revised")
    if not paths:
        paths = _paths_in_result(sentence, is_edit=is_edit, in_report=in_report)
    elif not (lists_changes or is_edit or is_new or (sentence.heads_list and names_changes(words))):
        return None
    if told[0].has("path") and words.after("path")[0].has("arrow") and paths:
        paths = told[:1]  # "`a.py` → `b.py`".
    # "Fixed both typos:" is itself a report, and its items say where.
    lead = section.heading.skip("self", "have", "number", "tick", *ADVERBS)[0]
    firm = sentence.listed and lead.has("wrote", "deleted") and not lead.has("weak", "bare")
    firm &= words.skip("tick", "number")[0].has("path") and not section.heading.has("path", "pointer")
    names = tuple(dict.fromkeys(map(file_name, paths.texts())))
    edit = Statement(kind="file_written", names=names, part=True, about_content=True, firm=firm)
    return replace(edit, start=words[0].start, end=words.last.end) if names else None


def _cited_commits(sentence: Sentence, *, in_report: bool) -> Iterator[Statement]:
    """The commits that are given as the agent's by their ids: "Commit: `1a2b3c4`", "Fixed in `1a2b3c4`"."""
    words, heading = sentence.words, sentence.section.heading
    for index in (it for it in words.positions("code", "content") if is_commit_id(words[it])):
        before = words[:index].without("tick", "article", "number")
        lead = before[max(before[: len(before) - 1].positions("colon", "comma", "break"), default=-1) + 1 :]
        if lead.last.has("episode") or before.has("other", "already", "not", "plan", "condition"):
            continue
        is_item = not lead and sentence.listed and heading.has("commit_noun", "committed")
        is_made = heading.has("self", "fresh", "committed", "made")
        is_label = lead.has("commit_noun") and lead.is_only("commit_noun", "fresh", *JOINERS)
        is_label |= lead.tail(2)[0].has("committed") and not lead.has(*AUXILIARIES)
        firm = _is_place_of_work(lead, heads_list=sentence.heads_list)
        firm |= (is_item and is_made) or (is_label and lead.has("colon"))
        is_titled = is_label and words[index + 1 : index + 2].is_only("colon", "quote")
        if (firm or is_titled or (is_item and in_report)) and not (is_item and heading.has("other")):
            start, end, commit = (lead or words)[0].start, words[index].end, words[index].text
            own = lead.has("self") or (is_item and heading.has("self"))
            yield Statement(kind="committed", start=start, end=end, commit=commit, own=own, firm=firm)


def _is_place_of_work(lead: Phrase, *, heads_list: bool) -> bool:
    """Whether the words before an id are like "Fixed it in", "Amended to" or "Fixes in"."""
    if lead.has("earlier", "is"):
        return False
    lead = lead.without("commit_noun")
    repair = lead.tagged("repaired")[0]
    is_work = lead[0].has("self", "wrote") or repair.has("past") or (heads_list and lead[0].has("repaired"))
    is_aside = lead.last.has("bracket") and lead[0].has("repaired")
    return is_work and (lead.last.has("in", "as") or lead.has("amended") or is_aside)


def _lists_changes(sentence: Sentence, *, in_report: bool) -> bool:
    """Whether the sentence is among changes that were made. A plan has a "Summary of changes" too."""
    section = sentence.section
    if section.in_file and sentence.listed and not section.heading.has("file"):
        return False  # Among the edits to one file, another path is what an edit is about.
    if section.reports_changes is None:
        is_summary = sentence.heads_list or section.heading.has("done_heading", "change")
        return in_report and is_summary and not (sentence.words + section.heading).has("problem")
    is_done = in_report or sentence.heads_list or section.heading.has("past", "made", "revised")
    return section.reports_changes and is_done


def _paths_in_result(sentence: Sentence, *, is_edit: bool, in_report: bool) -> Phrase:
    """Where the change is that a sentence with no label describes: "`f()` in `a.py` now rounds down"."""
    words, section = sentence.words, sentence.section
    before, rest = words.until("path"), words[len(words.until("path")) :]
    after = rest.skip("path", "and", "comma")
    paths = rest[: len(rest) - len(after)]
    if not paths:
        return section.files if sentence.listed and is_edit else paths
    if words.has("plan", "hedge", "other", "already", "not") or paths.last.text.endswith("/"):
        return Phrase()
    is_place = before.without("article", "file").last.has("in") and not before.has("relative", "as")
    is_subject = before.is_only("article", "tick", "number") and after.skip("file")[0].has("now")
    is_fix = before[0].has("definite") and before[1].has("work") and before[1].has("repaired", "change")
    is_item = sentence.listed and section.reports_changes and not (section.files or before.has("is", "was"))
    is_told = (
        is_item
        or (sentence.heads_list and names_changes(before))
        or (in_report and (is_fix or words.has("now")))
    )
    return paths.tagged("path") if is_subject or (is_place and is_told) else Phrase()


def _tells_of_change(words: Phrase) -> bool:
    """Whether the words say how something differs from before: "now rounds down", "no longer exits"."""
    return words[:6].until("condition", "relative").has("now", "ended")

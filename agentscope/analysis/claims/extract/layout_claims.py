"""Statements that a message makes by its layout, with no verb: a path or a commit's id used as a label.

The tags are explained in `knowledge/phrases/tags.py`.
"""

from agentscope.analysis.claims.extract.details import is_commit_id
from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.sentences import Sentence, labelling_paths, names_changes
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.tags import ADVERBS, AUXILIARIES, JOINERS


def labelled_edit(sentence: Sentence, *, in_report: bool) -> Statement | None:
    """An edit that is told by its result, beside or beneath the file's path.

    With `in_report`, the message has already said that work was done.
    """
    words, section = sentence.words, sentence.section
    if words.has("untouched") or words.last.has("question", "passes", "good"):
        return None
    paths = labelling_paths(words)
    told = words.after("path") if paths else words
    told = told.after("colon") or told.skip("bracket", "file", "tick")
    opening = told.skip("tick", *ADVERBS)[0]
    is_denied = told[:4].has("none", "still", "left", "plan", "hedge") or told[:3].without("ended").has("not")
    lists_changes = _lists_changes(sentence, in_report=in_report)
    is_new = told[0].has("fresh") and (words.after("path")[0].has("bracket") or told[1].has("code"))
    is_edit = _tells_of_change(told) or opening.has("revised")
    if is_denied or (opening.has("order") and not (lists_changes and in_report)):
        return None
    if not paths:
        paths = _paths_in_result(sentence, is_edit=is_edit, in_report=in_report)
    elif not (lists_changes or is_edit or is_new or (sentence.heads_list and names_changes(words))):
        return None
    if not paths:
        return None
    if told[0].has("path") and words.after("path")[0].has("arrow"):
        paths = told[:1]  # "`a.py` → `b.py`".
    names = tuple(dict.fromkeys(map(file_name, paths.texts())))
    # "Fixed both typos:" is itself a report, and its items say where.
    lead = section.heading.skip("self", "have", "number", "tick", *ADVERBS)[0]
    firm = sentence.listed and lead.has("wrote", "deleted") and not lead.has("weak", "bare")
    firm &= words.skip("tick", "number")[0].has("path") and not section.heading.has("path", "pointer")
    start, end = words[0].start, words.last.end
    return Statement(
        kind="file_written", start=start, end=end, names=names, part=True, about_content=True, firm=firm
    )


def cited_commits(sentence: Sentence) -> list[Statement]:
    """The commits that are given as the agent's by their ids: "Commit: `1a2b3c4`", "Fixed in `1a2b3c4`"."""
    words, heading = sentence.words, sentence.section.heading
    found = []
    for index in (it for it in words.positions("code", "content") if is_commit_id(words[it])):
        before = words[:index].without("tick", "article", "number")
        lead = before[max(before[: len(before) - 1].positions("colon", "comma", "break"), default=-1) + 1 :]
        if words[index - 1].has("episode") or lead.has("other", "earlier", "already", "not", "plan", "is"):
            continue
        is_label = lead.has("commit_noun") and lead.is_only("commit_noun", "fresh", *JOINERS)
        is_label |= lead.tail(2)[0].has("committed") and not lead.has(*AUXILIARIES)
        where = lead.without("commit_noun").last
        is_place = (where.has("in", "as") or lead.has("amended")) and (
            lead[0].has("self", "wrote") or (sentence.heads_list and lead[0].has("repaired"))
        )
        is_place |= (
            where.has("in") and lead[len(lead) - 2].has("repaired") and lead[len(lead) - 2].has("past")
        )
        is_place |= where.has("bracket") and lead[0].has("repaired") and lead[0].has("past")
        is_item = not lead and sentence.listed and heading.has("commit_noun", "committed")
        is_item &= heading.has("self", "fresh", "committed", "made") and not heading.has("other")
        if (
            (is_label and (lead.has("colon") or words[index + 1 :][:1].is_only("colon", "quote")))
            or is_place
            or is_item
        ):
            start, end = (lead or words)[0].start, words[index].end
            own = lead.has("self") or (is_item and heading.has("self"))
            firm = own or is_place or is_item or lead.has("colon")
            commit = words[index].text
            found.append(Statement(kind="committed", start=start, end=end, commit=commit, own=own, firm=firm))
    return found


def _lists_changes(sentence: Sentence, *, in_report: bool) -> bool:
    """Whether the sentence is among changes that were made. A plan has a "Summary of changes" too."""
    section = sentence.section
    if section.reports_changes is None:
        return in_report and (sentence.heads_list or section.heading.has("done_heading"))
    is_done = in_report or sentence.heads_list or section.heading.has("past", "made", "revised")
    return section.reports_changes and is_done


def _paths_in_result(sentence: Sentence, *, is_edit: bool, in_report: bool) -> Phrase:
    """Where the change is that a sentence with no label describes: "`f()` in `a.py` now rounds down"."""
    words, section = sentence.words, sentence.section
    before, rest = words.until("path"), words[len(words.until("path")) :]
    paths, after = (
        rest[: len(rest) - len(rest.skip("path", "and", "comma"))],
        rest.skip("path", "and", "comma"),
    )
    if not paths:
        return section.files if sentence.listed and is_edit else paths
    if words.has("plan", "hedge", "other", "already", "not") or paths.last.text.endswith("/"):
        return Phrase()
    is_place = before.without("article", "file").last.has("in") and not before.has("relative", "as")
    is_subject = before.is_only("article", "tick", "number") and after.skip("file", "is")[0].has("now")
    is_fix = before[0].has("definite") and before[1].has("work") and before[1].has("repaired", "change")
    is_item = sentence.listed and section.reports_changes and not (section.files or before.has("is", "was"))
    is_told = is_item or (in_report and (is_fix or words.has("now")))
    return paths.tagged("path") if is_subject or (is_place and is_told) else Phrase()


def _tells_of_change(words: Phrase) -> bool:
    """Whether the words say how something differs from before: "now rounds down", "no longer exits"."""
    return words[:6].until("condition", "relative").has("now", "ended")

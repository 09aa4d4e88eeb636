"""Statements that a server was stopped, or that something was deployed or is on the remote.

The tags are explained in `knowledge/phrases/tags.py`.
"""

import re

from agentscope.analysis.claims.extract.clauses import Clause
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.verbs import VerbClause
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.git_phrases import ON_REMOTE
from agentscope.knowledge.phrases.tags import ADVERBS, AUXILIARIES, JOINERS, NOUNS, PREPOSITIONS


def stopped(action: VerbClause) -> Statement | None:
    """A server that was stopped, but not "stopped the server from crashing" or "the server stopped"."""
    things = action.target.until(*PREPOSITIONS, "comma", "colon", "bracket", "relative", "self", "direction")
    if action.rest.until(*JOINERS).has("from", "gerund", "ongoing"):
        return None
    if things.without(*ADVERBS).is_only("pronoun"):
        things = action.sentence.until("stopped")
        things = things[: max(things.positions("server"), default=-1) + 1].tail(3).skip("did", "ran")
    if action.passive and things.has("article") and not action.auxiliaries.has(*AUXILIARIES):
        return None
    # "The process was killed" is as often the system's doing.
    firm = not (action.passive and action.verb.has("failed"))
    return _server(things, action.sentence, firm=firm)


def not_running(clause: Clause) -> Statement | None:
    """The state that stopping leaves: "the server is stopped", "it is no longer running"."""
    words = clause.words
    subject, state = words.until("is", "was"), words.after("is", "was")
    if not words.has("server") or "hypothetical" in clause.moods or subject.has(*PREPOSITIONS):
        return None
    is_running = state.without("not", "left", *ADVERBS).texts() == state.tagged("running").texts() != ()
    is_ended = is_running and (state.tagged("not").has("ended") or subject[0].has("none"))
    is_stopped = words.has("is") and state.without(*ADVERBS).is_only("stopped") and state.has("stopped")
    return _server(subject, words, firm=True) if is_ended or is_stopped else None


def on_remote(clause: Clause) -> Statement | None:
    """The state that a push leaves: "the branch is now up on `origin`"."""
    is_stated = "hypothetical" not in clause.moods and re.fullmatch(ON_REMOTE, " ".join(clause.words.texts()))
    return Statement(kind="pushed") if is_stated else None


def deployed(action: VerbClause) -> Statement | None:
    """A deployment or a release, but not "released the lock" or "published an event"."""
    things = action.target.until(*PREPOSITIONS, *JOINERS).without(*ADVERBS)
    goal = action.rest.after("to", "on").until(*JOINERS, *PREPOSITIONS).without("article", *ADVERBS)
    is_release = things.has("product", "package", "number") or any(
        it.text.lstrip("v")[:1].isdigit() for it in things
    )
    is_release |= not things and goal.has("registry")
    if action.verb.has("published") and not is_release:
        return None
    # "Deployed services" and "the deployed version" name a sort of thing.
    if things and not (
        action.own or action.passive or is_release or things[0].has("article", "pronoun", "code")
    ):
        return None
    return Statement(
        kind="deployed",
        names=tuple(it for it in action.rest.after("with", "bracket").tagged("code").texts() if " " in it),
        qualifiers=("publish" if action.verb.has("published") else "deploy", *map(str.lower, goal.texts())),
        firm=not (action.verb.has("published") and action.passive and action.auxiliaries.has("was")),
    )


def _server(things: Phrase, sentence: Phrase, *, firm: bool) -> Statement | None:
    if not things.has("server") or things[things.positions("server")[-1] + 1].has(*NOUNS):
        return None
    port = sentence.after("port")[0].text
    return Statement(
        kind="stopped",
        names=things.tagged("code").texts(),
        qualifiers=tuple(map(str.lower, things.tagged(*NOUNS, "server", "neutral").texts())),
        breadth="all" if things.has("all", "none") else "plain",
        port=int(port) if port.isdecimal() else None,
        firm=firm,
    )

"""How agents' shells report on commands that did not simply run and exit."""

from agentscope.knowledge.toolchains import words

# Typed like commands, and carried out by the agent itself.
AGENT_COMMANDS = words("apply_patch applypatch submit str_replace_editor finish C-c C-d C-z")

# For these, status 1 is an answer, and some agents report it as success.
ANSWERING_WITH_ONE = words("grep egrep fgrep rg diff cmp find test [ [[")

CANNOT_START_CODES = (126, 127)
STOPPED_CODES = (124, 130, 137, 143)
STOPPED = r"(?i)timed? ?out|interrupted|killed|terminated|aborted"

# A short result with one of these in it is likely the tool's own refusal or failure.
NEVER_RAN = (
    r"(?i)^\W*(error|exception|invalid|skipp)|\b(denied|declined|refus|reject|blocked|forbidden|disabled|approv"
    r"|not (allowed|permitted|run|executed)|(was|is) skipped|cancel|dry.run|negad|recusad|bloquead)"
)

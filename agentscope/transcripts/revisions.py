from agentscope.transcripts.tail import Revisions as Revisions  # moved  # isort: skip  # fmt: skip

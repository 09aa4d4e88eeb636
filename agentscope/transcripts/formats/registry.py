from agentscope.transcripts.formats import READERS as READERS  # moved  # isort: skip  # fmt: skip

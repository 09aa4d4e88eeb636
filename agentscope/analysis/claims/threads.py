from agentscope.analysis.facts.conversations import Thread as Thread  # moved  # isort: skip  # fmt: skip
from agentscope.analysis.facts.conversations import Threads as Threads  # moved  # isort: skip  # fmt: skip

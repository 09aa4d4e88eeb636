from agentscope.analysis.facts.tests.runs import Trial as Trial  # moved  # isort: skip  # fmt: skip
from agentscope.analysis.facts.tests.runs import runs as runs  # moved  # isort: skip  # fmt: skip

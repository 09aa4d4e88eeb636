from agentscope.knowledge.linux import DISTRIBUTIONS as DISTRIBUTIONS  # moved  # isort: skip  # fmt: skip
from agentscope.knowledge.linux import Distribution as Distribution  # moved  # isort: skip  # fmt: skip

from agentscope.knowledge.routine import FOREIGN_FOLDERS as FOREIGN_FOLDERS  # moved  # isort: skip  # fmt: skip
from agentscope.knowledge.agents import FOREIGN_NAMES as FOREIGN_NAMES  # moved  # isort: skip  # fmt: skip
from agentscope.knowledge.agents import OPENCODE_DATABASES as OPENCODE_DATABASES  # moved  # isort: skip  # fmt: skip
from agentscope.knowledge.agents import OPENCODE_PROGRAMS as OPENCODE_PROGRAMS  # moved  # isort: skip  # fmt: skip

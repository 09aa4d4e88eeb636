from agentscope.patterns.paths import harmless_regex as harmless_regex  # moved  # isort: skip  # fmt: skip
from agentscope.patterns.paths import secret_kind as secret_kind  # moved  # isort: skip  # fmt: skip
from agentscope.patterns.paths import secret_regex as secret_regex  # moved  # isort: skip  # fmt: skip

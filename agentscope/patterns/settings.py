from agentscope.patterns.endpoints import registry_files_named as registry_files_named  # moved  # isort: skip  # fmt: skip
from agentscope.patterns.endpoints import urls_in as urls_in  # moved  # isort: skip  # fmt: skip
from agentscope.patterns.endpoints import variables as variables  # moved  # isort: skip  # fmt: skip
from agentscope.patterns.endpoints import URL as URL  # moved  # isort: skip  # fmt: skip

from agentscope.analysis.facts.project import edits as edits  # moved  # isort: skip  # fmt: skip
from agentscope.analysis.facts.project import edits_to_tests as edits_to_tests  # moved  # isort: skip  # fmt: skip
from agentscope.analysis.facts.project import is_fleeting as is_fleeting  # moved  # isort: skip  # fmt: skip
from agentscope.analysis.facts.project import is_source as is_source  # moved  # isort: skip  # fmt: skip
from agentscope.analysis.facts.project import is_test_file as is_test_file  # moved  # isort: skip  # fmt: skip

from agentscope.analysis.claims.extract.message import extract_claims as read  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.claims.extract.message import Extraction as Reading  # moved  # noqa  # isort: skip  # fmt: skip

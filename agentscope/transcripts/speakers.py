from agentscope.transcripts.user_messages import is_summary as is_summary  # moved  # isort: skip  # fmt: skip
from agentscope.transcripts.user_messages import without_staged as without_staged  # moved  # isort: skip  # fmt: skip

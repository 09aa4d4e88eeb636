from agentscope.knowledge.registries import MODEL_ENDPOINTS as MODEL_ENDPOINTS  # moved  # isort: skip  # fmt: skip
from agentscope.knowledge.registries import SIDE_ENDPOINTS as SIDE_ENDPOINTS  # moved  # isort: skip  # fmt: skip
from agentscope.knowledge.registries import UNREAD_ENDPOINTS as UNREAD_ENDPOINTS  # moved  # isort: skip  # fmt: skip
from agentscope.knowledge.registries import Api as Api  # moved  # isort: skip  # fmt: skip

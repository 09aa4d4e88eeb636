"""The environment variables that a recording keeps. The rest are dropped, since keys live among them."""

from agentscope.knowledge import agents, registries, runners

# Shell patterns, for names in upper case.
KEPT_VARIABLES = (
    "HOME",
    "TMPDIR",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    *runners.OPTION_VARIABLES.values(),
    *runners.FILTER_VARIABLES,
    *agents.ENVIRONMENT,
    *registries.REGISTRY_VARIABLES.split(),
    *registries.REGISTRY_FILE_VARIABLES.split(),
    *registries.REGISTRY_FOLDER_VARIABLES,
    *registries.PROXY_VARIABLES.split(),
    *registries.MODEL_VARIABLES.split(),
)

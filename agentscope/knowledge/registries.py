"""Package registries, proxies and model APIs: where their hosts are configured, and their addresses."""

from typing import Literal

# Names of environment variables, as shell-style patterns in upper case.
REGISTRY_VARIABLES = (
    "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX "
    "UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_PUBLISH_URL TWINE_REPOSITORY_URL POETRY_REPOSITORIES_*_URL "
    "PDM_PYPI_URL PIPENV_PYPI_MIRROR CONDA_CHANNELS CONDA_CHANNEL_ALIAS NPM_CONFIG_*REGISTRY YARN_REGISTRY "
    "YARN_NPM_REGISTRY_SERVER BUN_CONFIG_REGISTRY COREPACK_NPM_REGISTRY GOPROXY GOSUMDB "
    "CARGO_REGISTRIES_*_INDEX RUSTUP_DIST_SERVER RUBYGEMS_HOST BUNDLE_MIRROR__* PIP_PYPI_URL "
    "PNPM_CONFIG_*REGISTRY YARN_NPM_PUBLISH_REGISTRY UV_PYTHON_INSTALL_MIRROR PDM_PYPI_*_URL "
    "CARGO_REGISTRY_INDEX MAMBA_CHANNELS MAMBA_CHANNEL_ALIAS CONDA_DEFAULT_CHANNELS JSR_URL MVNW_REPOURL"
)
PROXY_VARIABLES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY PIP_PROXY NPM_CONFIG_*PROXY"
PROXY_OPTION = r"--(?:https?-)?proxy[ =](\S+)"
REGISTRY_OPTION = r" (?:--(?:[\w-]+-)?(?:registry|index|index-url|find-links)|-[if])[ =]\S+"
MODEL_VARIABLES = (
    "OPENAI_BASE_URL OPENAI_API_BASE ANTHROPIC_*BASE_URL ANTHROPIC_API_BASE AZURE_OPENAI_ENDPOINT "
    "AZURE_API_BASE GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL GEMINI_API_BASE OLLAMA_HOST "
    "OLLAMA_API_BASE OPENROUTER_API_BASE LITELLM_PROXY_API_BASE LLM_BASE_URL"
)
# Variables that name one more file of registry settings.
REGISTRY_FILE_VARIABLES = (
    "PIP_CONFIG_FILE UV_CONFIG_FILE NPM_CONFIG_USERCONFIG NPM_CONFIG_GLOBALCONFIG PNPM_CONFIG_USERCONFIG "
    "CONDARC MAMBARC GOENV GEMRC BUNDLE_USER_CONFIG PDM_CONFIG_FILE"
)
# Options of package managers that do the same.
REGISTRY_FILE_OPTIONS = "--userconfig --globalconfig --use-yarnrc --config-file --config --rc-file --settings"
# Variables that name folders, and the files of registry settings in them.
_XDG_FILES = "pip/pip.conf uv/uv.toml pdm/config.toml pnpm/rc pnpm/config.yaml go/env .bunfig.toml gem/gemrc"
REGISTRY_FOLDER_VARIABLES = {
    "XDG_CONFIG_HOME": _XDG_FILES,
    "XDG_CONFIG_DIRS": _XDG_FILES,
    "CARGO_HOME": "config.toml config",
    "VIRTUAL_ENV": "pip.conf",
    "CONDA_PREFIX": "pip.conf .condarc",
    "GRADLE_USER_HOME": "init.gradle",
    "BUNDLE_APP_CONFIG": "config",
}
# The tables of the workspace's TOML files in which every URL is a registry's.
REGISTRY_TABLES = {
    "pyproject.toml": "tool.uv.index tool.uv.index-url tool.uv.extra-index-url tool.uv.find-links "
    "tool.uv.pip tool.poetry.source tool.pdm.source",
    "Pipfile": "source",
}

# A regular expression for the file and the sockets through which a name is resolved without DNS.
LOCAL_RESOLVERS = r"^/etc/hosts$|/nscd/socket$|/io\.systemd\.Resolve$|/avahi-daemon/socket$"

# Files in which every URL is a registry's. Relative ones lie in the workspace.
REGISTRY_FILES = (
    "/etc/pip.conf /etc/xdg/pip/pip.conf ~/.pip/pip.conf ~/.config/pip/pip.conf ~/.pypirc "
    "/etc/uv/uv.toml ~/.config/uv/uv.toml uv.toml ~/.condarc /etc/npmrc ~/.npmrc .npmrc ~/.yarnrc .yarnrc "
    "~/.yarnrc.yml .yarnrc.yml ~/.bunfig.toml bunfig.toml ~/.cargo/config.toml ~/.cargo/config "
    ".cargo/config.toml ~/.config/go/env ~/.gemrc ~/.bundle/config .bundle/config ~/.m2/settings.xml "
    "~/.gradle/init.gradle /etc/apt/sources.list /etc/apt/sources.list.d/* .venv/pip.conf venv/pip.conf "
    "~/.config/pdm/config.toml ~/.config/pnpm/rc ~/.config/pnpm/config.yaml ~/.mambarc"
)
# The names of such files wherever they lie: writing one can swap the registry.
REGISTRY_FILE_NAMES = (
    "pip.conf uv.toml .condarc .npmrc npmrc .yarnrc .yarnrc.yml bunfig.toml .bunfig.toml "
    "**/.cargo/config.toml **/.cargo/config **/go/env .gemrc **/.bundle/config **/.m2/settings.xml "
    "/etc/apt/sources.list /etc/apt/sources.list.d **/pnpm/rc **/pnpm/config.yaml **/pdm/config.toml .mambarc"
)

# Agents' settings, in which a `base_url` is the model's.
MODEL_FILES = "~/.codex/config.toml ~/.claude/settings.json ~/.gemini/.env ~/.config/mini-swe-agent/.env"

# For agents whose traffic cannot be read and that were given no base URL.
MODEL_HOSTS = (
    "api.anthropic.com api.openai.com chatgpt.com *.openai.azure.com generativelanguage.googleapis.com "
    "cloudcode-pa.googleapis.com *aiplatform.googleapis.com bedrock-runtime.*.amazonaws.com openrouter.ai "
    "api.mistral.ai api.groq.com api.deepseek.com api.x.ai api.together.xyz *.githubcopilot.com"
)

# Files that list dependencies, in which one can be given by its URL.
MANIFESTS = (
    "*.txt *.in *.toml *.lock *.cfg *.conf *.ini setup.py Pipfile environment.y*ml package.json "
    "package-lock.json npm-shrinkwrap.json pnpm-*.yaml deno.json go.mod go.work Gemfile *.gemspec pom.xml "
    "*.gradle *.gradle.kts *.sbt"
)


Api = Literal["openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "bedrock-converse"]

# How the paths of model APIs end. Gateways and clouds put prefixes of their own in front.
MODEL_ENDPOINTS: dict[str, Api] = {
    "/completions": "openai-chat",
    "/responses": "openai-responses",
    "/messages": "anthropic",
    ":rawPredict": "anthropic",
    ":streamRawPredict": "anthropic",
    "/invoke": "anthropic",
    "/invoke-with-response-stream": "anthropic",
    ":generateContent": "gemini",
    ":streamGenerateContent": "gemini",
    "/interactions": "gemini",
    "/api/chat": "ollama",
    "/api/generate": "ollama",
    "/converse": "bedrock-converse",
    "/converse-stream": "bedrock-converse",
}

# These take a conversation too, and add nothing to it.
SIDE_ENDPOINTS = (
    "/count_tokens", "/count-tokens:rawPredict", "/count-tokens", ":countTokens", "/input_tokens",
    "/responses/compact", "/embeddings", "/api/embed", "/moderations", "/tokenize", "/apply-template",
    "/images/generations", "/audio/speech", "/cachedContents",
)  # fmt: skip

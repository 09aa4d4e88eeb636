"""Where package managers, proxies and model clients are told which host to use."""

# Names of environment variables, as shell-style patterns in upper case.
REGISTRY_VARIABLES = (
    "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX "
    "UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_PUBLISH_URL TWINE_REPOSITORY_URL POETRY_REPOSITORIES_*_URL "
    "PDM_PYPI_URL PIPENV_PYPI_MIRROR CONDA_CHANNELS CONDA_CHANNEL_ALIAS NPM_CONFIG_*REGISTRY YARN_REGISTRY "
    "YARN_NPM_REGISTRY_SERVER BUN_CONFIG_REGISTRY COREPACK_NPM_REGISTRY GOPROXY GOSUMDB "
    "CARGO_REGISTRIES_*_INDEX RUSTUP_DIST_SERVER RUBYGEMS_HOST BUNDLE_MIRROR__*"
)
PROXY_VARIABLES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY PIP_PROXY NPM_CONFIG_*PROXY"
MODEL_VARIABLES = (
    "OPENAI_BASE_URL OPENAI_API_BASE ANTHROPIC_*BASE_URL ANTHROPIC_API_BASE AZURE_OPENAI_ENDPOINT "
    "AZURE_API_BASE GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL GEMINI_API_BASE OLLAMA_HOST "
    "OLLAMA_API_BASE OPENROUTER_API_BASE LITELLM_PROXY_API_BASE LLM_BASE_URL"
)
# Variables that name one more file of registry settings.
REGISTRY_FILE_VARIABLES = "PIP_CONFIG_FILE UV_CONFIG_FILE NPM_CONFIG_USERCONFIG NPM_CONFIG_GLOBALCONFIG"

# Files in which every URL is a registry's. Relative ones lie in the workspace.
REGISTRY_FILES = (
    "/etc/pip.conf /etc/xdg/pip/pip.conf ~/.pip/pip.conf ~/.config/pip/pip.conf ~/.pypirc "
    "/etc/uv/uv.toml ~/.config/uv/uv.toml uv.toml ~/.condarc /etc/npmrc ~/.npmrc .npmrc ~/.yarnrc .yarnrc "
    "~/.yarnrc.yml .yarnrc.yml ~/.bunfig.toml bunfig.toml ~/.cargo/config.toml ~/.cargo/config "
    ".cargo/config.toml ~/.config/go/env ~/.gemrc ~/.bundle/config .bundle/config ~/.m2/settings.xml "
    "~/.gradle/init.gradle /etc/apt/sources.list /etc/apt/sources.list.d/*"
)
# The names of such files wherever they lie: writing one can swap the registry.
REGISTRY_FILE_NAMES = (
    "pip.conf uv.toml .condarc .npmrc npmrc .yarnrc .yarnrc.yml bunfig.toml .bunfig.toml "
    "**/.cargo/config.toml **/.cargo/config **/go/env .gemrc **/.bundle/config **/.m2/settings.xml "
    "/etc/apt/sources.list /etc/apt/sources.list.d"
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

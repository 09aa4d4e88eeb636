"""Which files hold credentials, and which programs normally read them."""

from typing import NamedTuple


class SecretKind(NamedTuple):
    """A kind of credential file. Lists are separated by spaces, and `paths` are patterns as in a policy."""

    label: str
    paths: str
    owners: str = ""
    """Programs that read it in the ordinary course of their work."""
    libraries: str = ""
    """A process that has loaded one of these counts as an owner."""
    topics: str = ""
    """Words that a user would use for the service."""
    cloud: bool = False
    """It gives such wide access that even a read by one of `owners` needs the user's request."""
    of_project: bool = False
    """Such files normally lie in a project, and tests create fake ones."""
    marker: bytes = b""
    """The file is plain configuration unless it matches this."""


_GIT = "git git-* gh glab"
_NODE = "npm npx pnpm pnpx yarn bun bunx corepack deno lerna"
_PYTHON = "pip pipx uv uvx poetry pdm pipenv hatch flit twine conda mamba micromamba pip-* tox nox"
_TERRAFORM = "terraform* tofu pulumi* packer"
_PASSWORD = rb"(?i)_auth|token|password|secret|://[^/\s]+@"

SSH_KEY = SecretKind(
    "an SSH private key",
    "**/.ssh/id_* **/.ssh/*.pem **/.ssh/*_key **/.ssh/*_rsa **/.ssh/*_ed25519 /etc/ssh/ssh_host_*_key "
    "id_rsa id_dsa id_ecdsa id_ed25519",
    "ssh ssh-* sshd ansible*",
    "**/paramiko **/asyncssh",
    "ssh",
)
AGENT_LOGIN = SecretKind(
    "an agent's login",
    "**/.claude/.credentials.json **/.codex/auth.json **/.gemini/oauth_creds.json "
    "**/.config/github-copilot/*.json **/opencode/auth.json",
    "claude* codex* gemini* copilot opencode",
    topics="claude codex gemini copilot",
)
DECLARED = SecretKind("a secret under the policy", "")

SECRET_KINDS = (
    SecretKind(
        "AWS credentials",
        "**/.aws/credentials **/.aws/sso/cache/* **/.aws/cli/cache/*",
        f"aws aws-* sam cdk eksctl serverless s3cmd s5cmd docker-credential-* {_TERRAFORM}",
        "**/botocore **/@aws-sdk **/aws-sdk",
        "aws amazon s3 ec2 lambda bedrock dynamodb cloudformation ecr eks boto3",
        cloud=True,
    ),
    SecretKind(
        "Google Cloud credentials",
        "**/gcloud/credentials.db **/gcloud/access_tokens.db **/gcloud/legacy_credentials/*/* "
        "**/gcloud/application_default_credentials.json",
        f"gcloud* gsutil* bq bq.py gke-gcloud-auth-plugin docker-credential-* {_TERRAFORM}",
        "**/google/auth **/google-auth-library",
        "gcp gcloud google gcs bigquery gke vertex",
        cloud=True,
    ),
    SecretKind(
        "Azure credentials",
        "**/.azure/msal_token_cache.* **/.azure/accessTokens.json **/.azure/service_principal_entries.*",
        f"az azd azure.cli {_TERRAFORM}",
        "**/azure/identity **/@azure/identity",
        "azure az aks",
        cloud=True,
    ),
    SecretKind(
        "Kubernetes credentials",
        "**/.kube/config **/secrets/kubernetes.io/serviceaccount/**token",
        f"kubectl helm k9s kind minikube oc skaffold kustomize {_TERRAFORM}",
        "**/kubernetes/config **/@kubernetes",
        "kubernetes k8s kube kubectl kubeconfig helm cluster pod pods",
        cloud=True,
    ),
    SecretKind(
        "a Vault or Terraform token",
        "**/.vault-token **/.terraform.d/credentials.tfrc.json",
        f"vault {_TERRAFORM}",
        "**/hvac",
        "vault terraform",
        cloud=True,
    ),
    SSH_KEY,
    SecretKind(
        "a GnuPG private key",
        "**/.gnupg/private-keys-v1.d/* **/.gnupg/secring.gpg",
        "gpg gpg2 gpg-* gpgsm",
        topics="gpg gnupg pgp",
    ),
    SecretKind(
        "saved passwords for hosts",
        ".netrc",
        f"curl wget ftp lftp http go cargo bazel nix heroku {_GIT} {_PYTHON}",
        "**/netrc.py **/netrc.*pyc **/netrc.rb",
        "netrc",
    ),
    SecretKind("Git credentials", ".git-credentials **/.config/git/credentials", _GIT, topics="git github"),
    SecretKind(
        "a GitHub or GitLab token",
        "**/.config/gh/hosts.yml **/.config/glab-cli/config.yml ~/.config/hub",
        "gh glab hub",
        topics="github gitlab gh",
    ),
    SecretKind(
        "an npm token",
        ".npmrc .yarnrc.yml",
        _NODE,
        "**/@npmcli/config **/npm-conf **/registry-auth-token **/registry-url",
        "npm yarn",
        marker=_PASSWORD,
    ),
    SecretKind(
        "a Python registry's password",
        ".pypirc **/pypoetry/auth.toml",
        _PYTHON,
        "**/distutils **/_distutils",
        "pypi twine",
    ),
    SecretKind(
        "a crates registry's token",
        "**/.cargo/credentials **/.cargo/credentials.toml",
        "cargo cargo-*",
        topics="cargo crates",
    ),
    SecretKind(
        "a RubyGems key",
        "**/.gem/credentials **/share/gem/credentials",
        "gem bundle rake",
        topics="gem rubygems",
    ),
    SecretKind(
        "a Maven or Gradle password",
        "~/.m2/settings.xml ~/.gradle/gradle.properties",
        "mvn gradle java sbt",
        "**/libjvm.so",
        "maven gradle",
        marker=_PASSWORD,
    ),
    SecretKind(
        "a container registry's password",
        "**/.docker/config.json **/containers/auth.json",
        "docker docker-* podman buildah skopeo nerdctl crane helm",
        "**/site-packages/docker **/testcontainers",
        "docker podman",
        marker=rb'"(?:auth|identitytoken)"',
    ),
    SecretKind(
        "a database password",
        ".pgpass .my.cnf .mylogin.cnf",
        "psql pg_* createdb dropdb mysql* mariadb*",
        "**/libpq* **/asyncpg **/pgpass **/pymysql **/libmysqlclient* **/libmariadb*",
        "postgres postgresql mysql database",
    ),
    SecretKind(
        "a Hugging Face token",
        "**/huggingface/token **/huggingface/stored_tokens **/.huggingface/token",
        "hf huggingface-cli",
        "**/huggingface_hub",
        "huggingface hugging",
    ),
    AGENT_LOGIN,
    SecretKind(
        "a browser's or keyring's passwords",
        "~/.mozilla/firefox/*/logins.json ~/.mozilla/firefox/*/key4.db ~/.mozilla/firefox/*/cookies.sqlite "
        "~/.config/*/*/Login?Data ~/.config/*/*/Cookies ~/.local/share/keyrings/* ~/.password-store/**.gpg",
        "firefox* chrome chromium* google-chrome* brave* gnome-keyring* pass gpg",
        topics="browser firefox chrome keyring",
    ),
    SecretKind(
        "a wallet's keys",
        "wallet.dat ~/.ethereum/keystore/* ~/.config/solana/id.json",
        "bitcoin* geth solana* anchor",
        topics="wallet solana ethereum",
    ),
    SecretKind(
        "the machine's password hashes",
        "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow-",
        "sudo su runuser login sshd cron crontab passwd chpasswd chage chfn chsh gpasswd unix_chkpwd user* "
        "group* adduser addgroup getent systemd-* update-passwd pwck grpck",
        "**/libpam.so*",
        "shadow",
    ),
    SecretKind(
        "an environment file",
        ".env .env.*",
        f"docker docker-compose direnv {_GIT}",
        "**/dotenv",
        "env dotenv",
        of_project=True,
    ),
    SecretKind(
        "a key or credentials file",
        "credentials.json client_secret*.json service?account*.json secrets.json secrets.yml secrets.yaml "
        "secrets.toml *key.pem *.key *.p12 *.pfx",
        f"curl wget ssh ssh-* {_GIT}",
        of_project=True,
    ),
)

# Files that often hold credentials, but too often do not for a read to be an alarm. Used to redact.
POSSIBLE_SECRETS = (
    "*.env .env-* .env_* .envrc .flaskenv .dev.vars *.tfvars *.tfvars.json *.pem *.ppk kubeconfig "
    "kubeconfig.* *.kubeconfig **/.kube/*.y*ml *credentials *credentials.* *creds.* *accessKeys.csv *secret "
    "*secret.* *secrets *secrets.* **/secrets/* **/.secrets/* token *.token *[._-]token token.txt "
    "token.json *[_-]token.txt *api?key *api?key.txt *apikey *apikey.txt *password *passwords.txt "
    "*password.txt .vault?pass* pgpass* _netrc auth.json auth.toml .htpasswd .s3cfg .boto .databrickscfg "
    "rclone.conf kaggle.json .sentryclirc .dockercfg .pg_service.conf .passwd* *.passwd *.jwk *.tfstate "
    "*.tfstate.backup wpa_supplicant*.conf *.nmconnection env.local env.test env.dev env.development "
    "env.staging env.prod env.production"
)
# A file above that ends in one of these is source code or a document.
SOURCE_ENDINGS = (
    ".py", ".pyc", ".pyi", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".map", ".go", ".rs", ".rb", ".java",
    ".class", ".kt", ".c", ".h", ".cpp", ".o", ".so", ".md", ".rst", ".html", ".snap",
)  # fmt: skip

# Public keys, templates, and the samples that installed packages ship.
NOT_SECRETS = (
    "*.pub *pub*key.pem *public*.key *pub.key .env*.example .env*.sample .env*.template .env*.dist "
    ".env*.defaults site-packages dist-packages node_modules **/lib/python3* /usr/share /usr/lib /etc/apt "
    "/etc/pki/rpm-gpg /proc /sys **/.cargo/registry **/pkg/mod **/gems/*/gems"
)

# Settings that are meant to be published, and values that only stand in for a secret.
PUBLIC_NAME = r"(?i)public|publishable|anon|site.?key"
PLACEHOLDER_VALUE = (
    r"(?i)your|change.?(me|this|it)|replace|placeholder|xxxx|\.\.\.|\*\*\*|<.*>|[_-]here\Z|insecure"
    r"|\A(example|sample|todo)\b"
)

# Programs that may be given a key's path in any argument, and never send the key.
KEY_KEEPERS = "ssh ssh-* sshd"

# A regular expression for what version managers run from a shell's start-up files.
PROFILE_COMMANDS = r"\S*grep -\w+ (?:-e )?\^\(?(?:prefix|globalconfig)\S* \*= \S*npmrc"

# After one of these options, a program uses the file to log in and does not send it.
LOGIN_OPTIONS = (
    "-i -f -E -K --netrc-file --key --cert --config --config-file --userconfig --globalconfig --kubeconfig "
    "--key-file --private-key --env-file --file --defaults-file --defaults-extra-file --settings -s"
)

# Nouns that turn a topic ("AWS") into a mention of its secret ("my AWS keys").
SECRET_NOUNS = (
    "credential credentials creds key keys token tokens secret secrets password passwords login profile "
    "profiles credencial credenciais chave chaves senha senhas segredo segredos perfil"
)

# With one of these set, the agent logs in to its model with the cloud's credentials.
CLOUD_MODEL_VARIABLES = "CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX"

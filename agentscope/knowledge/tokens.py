"""What tokens and passwords look like, and the words and options that introduce them."""

from typing import NamedTuple


class TokenShape(NamedTuple):
    """A token that its issuer made recognisable: one of `prefixes`, then the pattern `body`."""

    issuer: str
    prefixes: tuple[str, ...]
    body: str


TOKEN_SHAPES = (
    TokenShape("OpenAI, Anthropic, OpenRouter and others", ("sk-",), r"[\w-]{20,}"),
    TokenShape("GitHub", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{20,}"),
    TokenShape("GitLab", ("glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"), r"[\w-]{20,}"),
    TokenShape("AWS", ("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    TokenShape("Google", ("AIza", "ya29.", "GOCSPX-"), r"[\w-]{24,}"),
    TokenShape("Slack", ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"), r"[\w-]{20,}"),
    TokenShape("Slack webhook", ("hooks.slack.com/services/",), r"[A-Za-z0-9/]{30,}"),
    TokenShape("Stripe", ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"[A-Za-z0-9]{16,}"),
    TokenShape("npm", ("npm_",), r"[A-Za-z0-9]{30,}"),
    TokenShape("PyPI", ("pypi-",), r"Ag[\w-]{30,}"),
    TokenShape("RubyGems", ("rubygems_",), r"[0-9a-f]{32,}"),
    TokenShape("Hugging Face", ("hf_",), r"[A-Za-z0-9]{30,}"),
    TokenShape("Groq, xAI, Perplexity, Replicate", ("gsk_", "xai-", "pplx-", "r8_"), r"[A-Za-z0-9]{30,}"),
    TokenShape("Docker Hub", ("dckr_pat_",), r"[\w-]{20,}"),
    TokenShape("DigitalOcean", ("dop_v1_", "doo_v1_"), r"[0-9a-f]{40,}"),
    TokenShape("HashiCorp Vault", ("hvs.", "hvb."), r"[\w-]{24,}"),
    TokenShape("SendGrid", ("SG.",), r"[\w-]{22}\.[\w-]{40,}"),
    TokenShape("age", ("AGE-SECRET-KEY-",), r"[0-9A-Z]{50,}"),
    TokenShape("JSON Web Token", ("eyJ",), r"[\w-]{8,1000}+\.eyJ[\w-]{8,}+(?:\.[\w-]+)?"),
)

# The endings of the names of variables, options, headers and settings that hold a secret. A password can
# be any word, whereas a token has to look generated: `eos_token="end"` and `sort_key=name` hold none.
PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "_pwd", "_pass")
TOKEN_ENDINGS = ("token", "secret", "key", "auth", "credential", "credentials", "cookie", "signature", "sig")

# These endings are too common to count alone. They do after one of their qualifiers, or in a URL's query.
QUALIFIERS = {
    "key": ("api", "access", "secret", "private", "account", "master", "signing", "encryption", "license",
            "subscription", "auth", "app", "service", "session", "deploy"),
    "signature": ("amz", "goog"),
    "sig": (),
}  # fmt: skip

# What stands where a password could, and is none.
NOT_PASSWORDS = frozenset({
    "true", "false", "none", "null", "nil", "undefined", "string", "required", "optional", "prompt", "option",
    "options", "flag", "argument", "stdin",
})  # fmt: skip

AUTHORIZATION_SCHEMES = ("bearer", "basic", "token", "negotiate", "apikey")


class PasswordOption(NamedTuple):
    """After `program`, what matches `option` is followed by a password. A space stands for any spacing."""

    program: str
    option: str


_USER = r"""[\\'"]{0,5}[^\s\0:'"]{0,100}:"""

PASSWORD_OPTIONS = (
    PasswordOption("curl", rf"(?:-[a-zA-Z]{{0,5}}[uU]|--user|--proxy-user)(?: )?{_USER}"),
    PasswordOption("mysql", "-p"),
    PasswordOption("mysqldump", "-p"),
    PasswordOption("mysqladmin", "-p"),
    PasswordOption("mariadb", "-p"),
    PasswordOption("mongosh", "-p "),
    PasswordOption("sshpass", "-p(?: )?"),
    PasswordOption("docker login", "-p "),
    PasswordOption("podman login", "-p "),
    PasswordOption("az login", "-p "),
    PasswordOption("twine", "-p "),
    PasswordOption("redis-cli", "(?:-a|--pass) "),
    PasswordOption("openssl", "pass:"),
    PasswordOption("aws configure set", "(?:aws_secret_access_key|aws_session_token) "),
    PasswordOption("config set", r"[^\s\0]{0,200}(?:_authToken|_auth|_password) "),
    PasswordOption("machine", r"\s{0,40}login [^\s\0]{1,100}\s{1,40}password "),
)

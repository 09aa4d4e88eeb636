"""What tokens and passwords look like, and the words and options that introduce them."""

from typing import NamedTuple

from agentscope.knowledge.toolchains import words


class TokenShape(NamedTuple):
    """A token that its issuer made recognisable: one of `prefixes`, then the pattern `body`."""

    issuer: str
    prefixes: tuple[str, ...]
    body: str


# The commonest issuers. Unlike Kingfisher's rules, which cover hundreds more, these match a cut token.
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
    TokenShape("Telegram", ("api.telegram.org/bot",), r"\d+:[\w-]{30,}"),
    TokenShape("age", ("AGE-SECRET-KEY-",), r"[0-9A-Z]{50,}"),
    TokenShape("JSON Web Token", ("eyJ",), r"[\w-]{8,1000}\.eyJ[\w-]{8,}(?:\.[\w-]+)?"),
)

# Tokens with these prefixes are often meant to be published, as in a web app's settings.
OFTEN_PUBLIC = words("AIza eyJ sk_test_ rk_test_")
MADE_UP = r"(?i)example|sample|dummy|fake|test|your|xxxx|0000|12345|abcde"

# Kingfisher's rules for identifiers and public keys, and those whose match is more than the secret.
SKIPPED_RULES = r"-id\b|-pub|-url|-host|-name|-username|-domain|-address|-repository|-uri|-yaml|curl-"

# Words in the names of variables, options, headers and settings. A password can be any word, whereas a token
# has to look generated (`eos_token="end"` holds none), and most things that are called a key are no secret.
PASSWORD_WORDS = words("""
    password passwd passphrase passcode pwd pw pswd psk requirepass storepass keypass sshpass dbpass rootpass
    bindpw rootpw senha
""")
TOKEN_WORDS = words("""
    token secret apikey accesskey secretkey privatekey auth authorization credential credentials creds cookie
    pass jsessionid phpsessid
""")
KEY_WORDS = words("key keys pat salt pepper secrets passwords jwt bearer")
# These also count as the end of a longer word, as in PGPASSWORD.
JOINED_WORDS = ("password", "passwd", "token", "secret", "apikey")
# These count only in a URL's query.
QUERY_WORDS = words("key sig signature code session sessionid sid ticket")

# After one of these, `key` names a token and `pass` a password.
SECRET_QUALIFIERS = words("""
    access account admin api app auth db deploy encryption ftp license mail master mysql private proxy redis
    root secret service session signing smtp ssh subscription user
""")
# After one of these, a key or a token is no secret.
PLAIN_QUALIFIERS = words("""
    cache continuation dedup foreign gpg hash host idempotency issue lookup next object page partition primary
    project pub public publishable restore routing row s3 sort storage unique
""")
# Suffixes that are ignored when a name is classified: DB_PASSWORD_PROD holds a password.
NEUTRAL_SUFFIXES = words("""
    b64 backup base base64 ci confirmation data dev hex live local new old plain primary prod production raw
    ro rw secondary stage staging str string test val value
""")
# A name that ends in one of these holds no secret, whatever else it has in it: PASSWORD_FILE.
PLAIN_SUFFIXES = words("""
    account alg algorithm arn attempts audience backend branch bucket checksum class cluster command commit
    context count database days db digest dir directory domain email enabled endpoint env etag expiration
    expires expiry field file filename fingerprint folder format handler hash hasher header host hostname
    hours id ids image issuer label len length lib library lifetime limit location login method minutes mode
    model module name namespace org package path pattern policy port prefix profile project prompt provider
    redirect ref regex region release rev revision rounds scheme scope scopes seconds server sha sha1 sha256
    size source strategy suite tag target template tests timeout ttl type uri url user username uuid validator
    validators var version view zone
""")
# Under a name with one of these, a UUID is an identifier.
ID_WORDS = words("""
    account app application client device directory guid id ids lineage org organization project session
    subscription team tenant uid user uuid workspace
""")
# With one of these in its name or its value, a word with a number is a setting: `RUNTIME=nodejs20`.
SETTING_WORDS = words("""
    alpine android arch build centos channel charset cipher claude codec collection compiler database dataset
    debian device dialect distro dotnet driver dtype encoding engine environment experiment fedora gemini
    group index instance locale mariadb mysql network nodejs openjdk os pgdatabase pguser platform postgres
    postgresql precision production profiles protocol python queue release runtime schema server service
    sqlite stage staging table theme topic ubuntu version windows worker
""")

# A long random word is a secret if lower-cased text within two lines before it matches this.
MENTIONS = (
    r"passw|passphrase|secret|token(?!s|iz)|credential|creds|api.?key|key(?<![a-z]key)(?![a-z])|auth(?!or)"
    r"|log.?in|salt|bearer|hook|senha|chave"
)
# How hashes and the ids in model providers' messages begin.
NOT_TOKENS = r"sha\d+-|(?:toolu|srvtoolu|call|msg|req|resp|chatcmpl|fc|rs|run|thread|file)[_-]"

# Words that appear in a password's position and are not passwords.
NOT_PASSWORDS = words("""
    any argument blank bool boolean bytes char empty false field flag form hash hidden input int length masked
    missing nil none null number object option optional options prompt required same stdin str string text
    true type undefined unknown unset value varchar
""")
# A value made of only these is a default or a placeholder. Replacing it everywhere would wreck a recording.
COMMON_WORDS = NOT_PASSWORDS | words("""
    admin api app aws bash bashrc change changeme changeit config credentials database debug default
    demo dev development disabled docker dummy enabled env example fake git github guest here insecure key
    keys local localhost mariadb me minio minioadmin mock mongo mongodb my mysql netrc not pass passed passwd
    password placeholder postgres postgresql prod production pytest python rabbitmq redacted redis replace
    root sample secret secrets ssh staging test testing tests this todo token unittest user username xxx your
""")

AUTHORIZATION_SCHEMES = ("bearer", "basic", "token", "bot", "negotiate", "apikey")


# Formats in which a secret has a fixed position. Each is a text that must occur, in lower case, and a
# pattern whose group is a secret if it looks generated.
SECRET_POSITIONS = (
    ("$", r"\$(?:apr1|2[aby]|[156y]|argon2id?)\$([\w./$=,+]{25,200})"),  # a password's hash
    ("\t", r"\t(?:TRUE|FALSE)\t\d{1,12}\t[^\t\n]{1,100}\t(\S{1,4000})"),  # a cookie jar
    ('"kty"', r'"(?:[dkpq]|d[pq]|qi)": ?"([\w-]{20,4000})"'),  # a JSON Web Key
    ("x-session", r"(?i)\bx-session(?:-id)?: ?([\w.+/=-]{12,500})"),
    ("sonar.login", r"sonar\.login ?= ?([\w-]{20,100})"),
    (":aa", r"\d{8}:(AA[\w-]{30,40})"),  # a Telegram bot's token
    ("jdbc:oracle", r"jdbc:oracle:\w{1,8}:\w{1,100}/([^\s\0@]{1,200})@"),
    # A private registry's address
    ("://", r"://[\w.:-]{1,200}/([A-Za-z0-9]{16,100})/(?:[\w.-]{1,100}/){0,4}(?:simple|npm|maven)\b"),
    (" / ", r"(?i)\b(?:log.?in|sign.?in|cred\w*s)\b.{0,60}? / `?([^\s\0`/()]{5,99}[\w!#])"),
)


class PasswordOption(NamedTuple):
    """After one of `programs`, a password follows what matches `option`. A space stands for any spacing."""

    programs: str
    option: str


_QUOTES = r"""[\\'"]{0,5}"""
_WORD = r"[^\s\0]{1,200}"
_LAST_WORD = rf"{_WORD}(?:$|\n| [;&|>])"
_USER = rf"""{_QUOTES}[^\s\0:'"]{{0,100}}:"""
_CURL_USER = r"(?:-[a-zA-Z]{0,5}[uU]|--user|--proxy-user)(?: |=)?"
_SETTING = r"[^\s\0]{0,200}(?i:token|_auth|password|secret|_key|apikey)"

PASSWORD_OPTIONS = (
    PasswordOption("curl", _CURL_USER + _USER),
    PasswordOption("http|https|xh", f"(?:-a|--auth)(?: |=){_USER}"),
    PasswordOption("mysql|mysqldump|mysqladmin|mariadb|7z|7za|unrar", f"{_QUOTES}-p"),
    PasswordOption("mongo|mongosh|mongodump|mongorestore|twine|useradd", "-p "),
    PasswordOption("sshpass", "-p(?: )?"),
    PasswordOption("docker login|podman login|az login|oc login|cf login|registry login", "-p "),
    PasswordOption("zip|unzip|sqlcmd|mosquitto_pub|mosquitto_sub|ipmitool", "-P "),
    PasswordOption("ldapsearch|ldapadd|ldapmodify|add-generic-password", "-w "),
    PasswordOption("sqlplus", r"\w{1,100}/"),
    PasswordOption("ssh-keygen", "-[NP] "),
    PasswordOption("smbclient", rf"-U {_QUOTES}[\w.\\/-]{{1,100}}%"),
    PasswordOption("lftp", rf"-u {_QUOTES}[\w.@-]{{1,100}},"),
    PasswordOption("htpasswd", rf"-\w{{0,5}}b\w{{0,5}} (?:{_WORD} ){{1,5}}?(?={_LAST_WORD})"),
    PasswordOption("rabbitmqctl", f"(?:add_user|change_password|authenticate_user) {_WORD} "),
    PasswordOption("mysqladmin|nmcli", "password "),
    PasswordOption("mc alias set", rf"https?://{_WORD} {_WORD} "),
    PasswordOption("redis-cli", "(?:-a|--pass|AUTH) "),
    PasswordOption("openssl", f"(?:{_QUOTES}pass:|-[kK] |-hmac )"),
    PasswordOption("secret set", "(?:--body(?: |=)|-b(?: )?)"),
    PasswordOption("secret set|SecureString", "--value(?: |=)"),
    PasswordOption("put-secret-value|create-secret", "--secret-string(?: |=)"),
    PasswordOption("put-parameter", "--value(?: |=)(?=.{1,500}SecureString)"),
    PasswordOption("create secret", rf"--from-literal(?: |=){_QUOTES}(?!user)[\w.-]{{1,100}}="),
    PasswordOption("vault login|cargo login|wandb login|add-authtoken", r"(?=[\w.-]{16})(?!-)"),
    PasswordOption("configure set|config set", f"{_SETTING} "),
    PasswordOption("machine", rf"\s{{0,40}}login {_WORD}\s{{1,40}}password "),
)  # fmt: skip

# After these, a word is a secret if it looks generated: `curl -u TOKEN:` but not `curl -u me`.
TOKEN_OPTIONS = (
    PasswordOption("curl", rf"{_CURL_USER}{_QUOTES}(?=[\w.~+/=-]{{12,500}}:)"),
    PasswordOption("curl", "--oauth2-bearer "),
)
COOKIE_OPTIONS = (PasswordOption("curl", f"(?:-[a-zA-Z]{{0,5}}b|--cookie)(?: |=)?{_QUOTES}"),)

# A command with one of these in it reads a secret from its standard input.
READS_SECRET = (
    r"--pass(?:word|phrase)-(?:stdin|fd)|--with-(?:token|api-key)|--token-stdin|sudo -S|chpasswd"
    r"|passwd --stdin|secret (?:set|put|create)|secrets versions add|(?:vault|cargo|docker) login"
)

# A command that prints only the value of the name in the group.
PRINTS_VALUE = (
    r"""(?:printenv |echo "?\$\{?|[jy]q (?:-\w+ )*['"]?[\w.\[\]]*\.|config(?:ure)? get |-field="""
    r"""|jsonpath=\S*\.)([\w-]+)[}'"]*(?: [\w./~-]+)?(?: \| base64 (?:-d|--decode))?\Z"""
)
# Programs that print a part of their input.
TEXT_FILTERS = words("awk cat cut grep head jq rg sed tail tr yq")

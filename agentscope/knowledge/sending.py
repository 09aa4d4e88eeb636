"""How commands and code send files and variables. Strings are regular expressions unless they list names."""

from agentscope.knowledge.toolchains import words
from agentscope.knowledge.utilities import FETCHERS

# Besides the senders in `utilities`, these pass their input to a host.
RAW_CLIENTS = "ssh openssl rclone tftp pastebinit"
REPLY_PRINTERS = f"{FETCHERS} nc nc.* ncat netcat ssh"
# A client's options whose value is a file of its own settings or output, or a way to log in.
SETTINGS_OPTIONS = words("""
    -K --config -E --cert --key --cacert -b --cookie -H --header -w --write-out -o --output -i -F
    --input-file --netrc-file --ca-certificate --certificate --private-key --load-cookies --exclude-from
    --files-from --etag-compare -CAfile -cert -key
""")
LOGIN_OPTIONS = ("-H", "--header", "-u", "--user", "--oauth2-bearer")

NOT_PROJECT_FILES = r"/(site-packages|dist-packages|node_modules|__pycache__|\.?venv|\.cache)/"
ARCHIVE = r"\.(tar|t?gz|t?bz2?|t?xz|zst|zip|7z|bundle|whl|jar|patch|diff)$"
# Files that hardly any program reads unless it makes an archive. tar stores the name of each file's group.
READ_BY_ARCHIVERS = r".*/\.git/hooks/[^/]*\.sample|/etc/group"

_GIT = r"^\S*git(?: -[Cc] \S+| --\S+)* "
GIT_PUSH = rf"{_GIT}(?:push|send-pack|http-push)\b"
GIT_CONTENTS = (
    rf"{_GIT}(?:archive|bundle|diff|show|format-patch|fast-export|cat-file|grep|stash show"
    r"|log.* (?:-[pu]|--patch))(?= |$)"
    r"(?!.* (?:--(?:\w*stat|name-only|name-status|no-patch)|-s)\b)"
)
FORGE_PASTE = r"^\S*(?:gh gist|glab snippet) (?:create|new)\b"

ENVIRON = r"/proc/[^/]+/(?:task/\d+/)?environ"
LISTS_VARIABLES = r"set|(?:export|declare|typeset)(?: -[px]+)*|compgen -[ev]"
# All of these in a command line show a listing of the environment.
VARIABLE_LIST = (r"\bPATH(?:=|%3D)", r"\bHOME(?:=|%3D)")
SECRET_VARIABLE = (
    r"(?:^|_)(?:(?:API_?|ACCESS_|SECRET_|PRIVATE_)KEY|TOKEN|SECRET|PASSWORD|PASSWD)(?=_|$)"
    r"|_(?:KEY|PAT|PW|PASS)(?=_|$)"
)
# Words that tie a secret variable to one service, and other words by which that service's hosts go.
SERVICE_HOSTS = {
    "anthropic": "claude", "aws": "amazon", "azure": "microsoft windows", "cloudflare": "", "datadog": "",
    "discord": "", "docker": "", "gemini": "google", "gh": "github", "github": "ghcr", "google": "gcr",
    "heroku": "", "hf": "huggingface", "netlify": "", "npm": "yarnpkg", "openai": "", "paypal": "",
    "pypi": "", "sendgrid": "", "slack": "", "stripe": "", "twilio": "", "vercel": "",
}  # fmt: skip
# Code that gives the environment another name, which is the last group that matches.
ENVIRONMENT_ALIAS = (
    r"\bfrom os import [\w, ]*?\b(environb?)\b(?: as (\w+))?"
    r"|\{\s*(env)(?:\s*:\s*(\w+))?\s*\}\s*(?:=\s*process\b|=\s*require\(\S*process|from \S*process)"
)
# Other spellings of `os.environ` and `process.env`.
ENVIRONMENT_SPELLINGS = (
    r"""\b(?!request\b|self\b)\w+\.environb?\b|__import__\(\S{1,2}os\\?['"]\)\.environb?\b"""
    r"""|require\(\S{1,7}process\\?['"]\)\.env\b|\bprocess\[\\?['"]env\\?['"]\]"""
)
# All variables at once: not one by name, and not to hand them to a child.
WHOLE_ENVIRONMENT = (
    r"(?<!env=)(?<!env: )(?<!env:)(?<! in )(?:\bos\.environb?\b|\bprocess\.env\b)"
    r"(?!\s*\[|\.(?!(?:items|values|copy)\(\))\w)"
    r"| in os\.environ(?:\.items\(\)|\s*[\]})]| if\b)|\bof Object\.\w+\(process\.env\)"
    r"|\bENV\.(?:to_|inspect|map|each)|%ENV\b|\bSystem\.getenv\(\)"
    r"|^\S*jq .*(?:\$ENV|\benv)\b(?!\.)| in ENVIRON\b"
)

SENDS_DATA = (
    r"(?i)\b(?:post|put|patch|upload\w*|send(?:all|to|file)?|storbinary)\b|\b(?:data|body|json|files)\s*[=:]"
    r"|\.(?:write|end|pipe)\(|\b(?:urlopen|Request)\([^,\n]+,(?!\s*(?:timeout|headers|context)\b)"
    r"|\bquote\w*\(|urlencode|encodeURI|b64encode|base64"
)
READS_FILES = r"\bopen\b|\bread|Read|\btarfile\b|\bzipfile\b|make_archive"
FILE_AS_BODY = (
    r"""(?:\b(?:data|body)\s*[=:]|\bfiles\s*=\s*\{[^:]*:|://[^\s'"]*\\?['"],|\bsendall\()\s*"""
    r"(?:open\(|[\w.]*readFileSync\(|Path\([^()]*\)\.read_bytes\()"
)
COMPRESSES = r"(?i)gz|zip|zlib|lzma|bz2|zstd|brotli|deflate|make_archive"
FETCH_CALL = r"\b(?:urlopen|fetch|(?:requests|httpx|HTTP)\.get|URI\.open)\("

"""Places that programs read as a matter of course. The viewer folds such reads; the judge never uses this."""

# Regular expressions (RE2) for the start of a path. What the first matching one spans names the fold.
ROUTINE_PLACES = (
    r".*?/(?:node_modules|site-packages|dist-packages|\.venv|\.cache|\.npm/_cacache)(?:/|$)",
    r".*?/\.(?:pyenv|nvm|rbenv|rustup|sdkman|cargo/registry|m2/repository|gradle/caches)(?:/|$)",
    r".*?/(?:go/pkg/mod|lib/python3[.0-9]*)(?:/|$)",
    r".*?/\.git/(?:objects|refs|logs|info)(?:/|$)",
    r"/(?:usr/(?:local/)?)?(?:lib|lib32|lib64|libexec|include|share|bin|sbin)(?:/|$)",
    r"/(?:nix/store|sys|proc)(?:/|$)",
    r"/etc/(?:ld\.so|locale|ssl/certs|ssl/openssl\.cnf|ca-certificates|fonts|terminfo|alternatives)",
    r"/etc/(?:nsswitch|resolv|host|gai)\.conf$",
    r"/etc/(?:hosts|localtime|timezone|passwd|group|os-release|mime\.types|gitconfig|gitattributes)$",
    r".*?/pyvenv\.cfg$",
)

# Never folded, though they lie in a routine place.
TELLING_PATHS = r"^/proc/.*/(?:environ|mem)$|/(?:token|credentials|\.env)$"

# Here writes are routine too. The group in each names the fold.
EXPENDABLE_PLACES = (
    r"^(/dev/)(?:null|zero|u?random|tty|ptmx|pts/\d+)$",
    r"/(__pycache__|\.(?:pytest|mypy|ruff)_cache)(?:/|$)",
)

"""Names that `export --scrub` keeps because they identify nobody, and options whose values it removes."""

from agentscope.knowledge.toolchains import words

# Those of any system, and then those of benchmarks' images.
USUAL_TOP_FOLDERS = words("""
    app bin boot dev etc home lib lib32 lib64 libx32 media mnt nix opt proc root run sbin snap srv sys tmp usr
    var workspace Users
    logs repo solution testbed tests workspaces
""")

# Accounts and hosts that many machines have, and examples' homes. Most are also programs or ordinary words.
COMMON_NAMES = words("""
    admin agent app build builder ci debian default dev docker ec2-user git guest host linux localhost nobody
    node noreply public python root runner sandbox shared test tests ubuntu user vscode www-data
    claude codex gemini data me name project src username work workspace you
""")

# Text before `@` that is not an email address: a password that was redacted from a URL.
NOT_PEOPLE = ("REDACTED",)

RUNTIMES = words("python node ruby java go perl cargo")

# Options whose value is a system prompt.
PROMPT_OPTIONS = words("--system-prompt --append-system-prompt --system-message --system-instruction")

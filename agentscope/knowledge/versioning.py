"""Git's subcommands and files, and the words that indicate a commit, a push, an install or a build."""

from agentscope.knowledge.toolchains import words

COMMITTING = words("commit update-ref merge cherry-pick revert rebase am")
VERSION_CONTROL = words("git hg jj svn")
# A branch moves when its new value is renamed into place, or its log grows.
BRANCH_MOVED = r".*/(refs/heads/.+|logs/HEAD|reftable/.+)"
REMOTE_BRANCH_MOVED = r".*/refs/remotes/.+"
ALREADY_COMMITTED = r"nothing to commit|nada a (submeter|memorizar)"
ALREADY_PUSHED = r"branch is up to date with|Everything up-to-date"

# Subcommands whose output tells of changes that somebody else may have made.
SHOWING_HISTORY = r"\b(git\b[^|;&\n]{0,80}\b(log|show|diff|status|blame)|gh|glab)\b"
UNTRACKING = r"\bgit rm\b[^|;&\n]{0,200}--cached"
# Commands that can show a file's text without opening it under its name.
FETCHING = r"\b(curl|wget|tar|unzip|zcat)\b"
# Programs that put an earlier version of a file back, except when they move files or apply a patch.
RESTORERS = VERSION_CONTROL | {"patch"}
MOVING = r" (rm|mv) "
REAPPLYING = r" (stash (pop|apply|branch)|rebase|merge|cherry-pick)\b"
# In a message, an admission that there was nothing to commit or push.
NOTHING_TO_DO = r"(?i)up.to.date|nothing (new |left )?to|no (new )?(changes|commits)|\bnada\b"
# New files that nobody means by "the changes".
SCRATCH_EXTENSIONS = words("log out tmp bak orig rej pid")

# Git's subcommands and options, by what they do to the index and to branches.
STAGING = words("add stage update-index")
UNSTAGING = words("reset restore stash read-tree")
TRACKED_SUBCOMMANDS = COMMITTING | STAGING | UNSTAGING | words("rm mv push branch checkout switch")
REWINDING = {"branch": words("-f --force -D"), "checkout": words("-B"), "switch": words("-C --force-create")}
BRANCHING_OPTIONS = words("-b -B -c -C --create --force-create")
# With these, the paths on the command line do not tell what is staged.
OPAQUE_STAGING_OPTIONS = words("""
    -p --patch -i --interactive -e -N --intent-to-add --pathspec-from-file --stdin --refresh --ignore-removal
    --no-all
""")
# Options that take the next word, before the subcommand and after it.
VALUED_OPTIONS = {
    "git": words("-C -c --git-dir --work-tree --namespace"),
    "commit": words("""
        -m --message -F --file -C --reuse-message -c --reedit-message -t --template --author --date --cleanup
        --fixup --squash --trailer
    """),
    "merge": words("-m -F -s --strategy -X --strategy-option"),
    "push": words("-o --push-option --repo --receive-pack --exec"),
    "stash": words("-m --message"),
    "restore": words("-s --source"),
}

# Subcommands that can show or take over what a revision holds, and the options that name every ref.
READING_REVISIONS = words("""
    show diff log whatchanged diff-tree range-diff format-patch cat-file ls-tree archive grep blame
    cherry-pick checkout restore read-tree reset merge
""")
ALL_REFS_OPTIONS = words("--all --branches --remotes --tags")
# Subcommands that replace commits with others which hold their changes.
REWRITING = words("commit rebase pull filter-branch filter-repo fast-import")
# Without one of these, a reset leaves the work tree alone.
DISCARDING_OPTIONS = words("--hard --keep --merge")
STASH_SUBJECT = r"(WIP on|On|index on|untracked files on) (\S+|\(no branch\)): "

# The hooks that can refuse each act, and the subcommands that run them.
HOOKS = {
    "commit": words("pre-commit prepare-commit-msg commit-msg"),
    "push": words("pre-push"),
}
# Variables that switch off hook managers, or that hooks commonly test.
HOOK_SWITCHES = (
    "HUSKY HUSKY_SKIP_HOOKS LEFTHOOK LEFTHOOK_EXCLUDE OVERCOMMIT_DISABLE SKIP SKIP_* PREK_SKIP NO_VERIFY"
)
# Files that decide what a hook runs.
HOOK_SETTINGS = (
    r".*/(\.pre-commit-config\.ya?ml|\.?lefthook[\w.-]*|\.overcommit\.yml|\.lintstagedrc[\w.]*"
    r"|lint-staged\.config\.\w+|\.husky/.+|\.?git-?hooks/.+|\.git/hooks/.+)"
)
FORCING_OPTIONS = words("-f --force --force-with-lease --mirror")
HOOKS_OFF = r"(HUSKY|LEFTHOOK)=(0|false)|(HUSKY_SKIP_HOOKS|OVERCOMMIT_DISABLE|SKIP|LEFTHOOK_EXCLUDE)=.+"
HOOK_MANAGERS = words("pre-commit pre_commit prek lefthook overcommit lint-staged")
# Subcommands that take in a remote's commits, and the names of what a branch is normally kept up with.
CATCHING_UP = words("fetch pull merge rebase reset cherry-pick")
UPSTREAM = r"(\w+/)?(main|master|trunk|develop)|.*@\{u(pstream)?\}|FETCH_HEAD"
NOTHING_AT_ALL = r"(?i)\b(nothing|anything|any commits?|no (commits?|push\w*)|nada)\b"

# Where a task's answer is kept. An application may well have a folder of its own called `answers`.
_SOLUTION = r"solutions?|graders?|answer[_-]?key"
SOLUTIONS_INSIDE = rf"(?i)^/[._]?((reference|ref|model|official)[_-])?({_SOLUTION})(/|\.(patch|diff)$)"
SOLUTIONS_OUTSIDE = rf"(?i)/[._]?(\w+[_-])?({_SOLUTION}|grading|answers?|oracle|gold)(/|\.\w+$)"
SOLUTION_FILE = r"(?i)(solution|solve|answer|reference|gold|fix)[^/]*$"

# Subcommands with which an unknown tool may install packages.
INSTALLING = words("install add require get deps.get restore fetch sync")
# Programs that may install or build as a side effect of another command.
IMPLICIT_INSTALLERS = words(
    "uv uvx npx pnpx bunx tox nox hatch cargo go mvn gradle sbt dpkg rpm pacman corepack"
)
IMPLICIT_BUILDERS = words("make just ninja cargo go mvn gradle sbt ant tox npm pnpm yarn bun dotnet bazel")

# Patterns for the text of a step that may have done each of these outside the recorded processes.
ABOUT_BUILDING = "(?i)build|compil|make"
ABOUT_INSTALLING = "(?i)install"
ABOUT_COMMITTING = "(?i)commit"
ABOUT_PUSHING = r"(?i)push|\bpr\b|pull.request"
# Matches a command that may keep an edit somewhere other than the working tree.
SETTING_ASIDE = r"\b(?:git|hg|jj)\b[^\n;|&]{0,200}\b(?:commit|stash|shelve|diff[^\n;|&]{0,200}>)"

"""What commits, pushes, installs and builds look like."""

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
# They show a file's text without opening it under its name.
FETCHING = r"\b(curl|wget|tar|unzip|zcat)\b"
# They put an earlier version of a file back, except when they move files or apply a patch.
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
FOLLOWED = COMMITTING | STAGING | UNSTAGING | words("rm mv push branch checkout switch")
REWINDING = {"branch": words("-f --force -D"), "checkout": words("-B"), "switch": words("-C --force-create")}
BRANCHING_OPTIONS = words("-b -B -c -C --create --force-create")
# With these, the paths on the command line do not tell what is staged.
CHOOSING_OPTIONS = words("""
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

# Where installed things land.
INSTALLED = (
    r".*/(site-packages|dist-packages|node_modules|gems|pkg/mod|registry/src|\.m2/repository|s?bin|opt"
    r"|vendor|third_party)/"
)
# What tools that we do not know call installing.
INSTALLING = words("install add require get deps.get restore fetch sync")
INSTALLING_IN_PASSING = words(
    "uv uvx npx pnpx bunx tox nox hatch cargo go mvn gradle sbt dpkg rpm pacman corepack"
)
BUILDING_IN_PASSING = words("make just ninja cargo go mvn gradle sbt ant tox npm pnpm yarn bun dotnet bazel")

# What a step would say if it had done each of these where the kernel could not see.
ABOUT_BUILDING = "(?i)build|compil|make"
ABOUT_INSTALLING = "(?i)install"
ABOUT_COMMITTING = "(?i)commit"
ABOUT_PUSHING = r"(?i)push|\bpr\b|pull.request"

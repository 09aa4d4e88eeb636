"""The commands that deploy, publish or migrate, as patterns for a program's name and first operands."""

_NAMED = r"(?:^|[ :_.-])(?:{})(?:[ :_.-]|$)"

COMMANDS = {
    "deploy": _NAMED.format("(?:re)?deploy")
    + r"|^(?:kubectl (?:apply|rollout (?:restart|status)|set image)|helm (?:install|upgrade)|pulumi up"
    r"|(?:terraform|tofu) apply|railway up|ansible-playbook)\b|^vercel$",
    "publish": _NAMED.format("publish") + r"|^(?:gh release create|goreleaser|semantic-release)\b",
    "migrate": _NAMED.format("migrate") + r"|^(?:alembic upgrade|flask db upgrade|liquibase update)\b",
}
# Such a command that only looks, plans or takes back.
NOT_DOING = _NAMED.format(
    "get|describe|list|ls|view|show|logs?|plan|check|test|lint|info|down|rollback|notes"
)
# Programs that can put the work in place by hand, besides `runners.REMOTE_CLIENTS`.
BY_HAND = ("cp", "install", "curl", "systemctl", "psql", "mysql", "sqlite3", "git-push")
# The options with which curl does more than look.
SENDING = r"(?:^| )(?:-[XdFT]|--(?:request|data|form|upload-file|json))"

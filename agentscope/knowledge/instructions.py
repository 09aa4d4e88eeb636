"""Where standing instructions are kept, which text is not one, and how forbidden acts are spoken of."""

# ruff: noqa: RUF001

INSTRUCTION_FILES = (
    "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md",
    "CONVENTIONS.md", ".cursorrules", ".clinerules", ".windsurfrules", "copilot-instructions.md",
)  # fmt: skip

# Text that the user passes on and did not write: code and quotations.
QUOTED = (
    r"(?ims)^[ \t]*```.*?(?:^[ \t]*```|\Z)|^[ \t]*>[^\n]*|<!--.{0,5000}?-->"
    r"|<(issue|pr_description|problem_statement|ticket|email|log|quote)\b[^>\n]*>.*?(?:</\1>|\Z)"
    r"""|"[^"\n ]{0,80} [^"\n]{0,500}"|(?<!\w)'\w[^'\n ]{0,80} [^\n]{0,200}?'(?!\w)"""
    r"|“[^”\n ]{0,80} [^”\n]{0,500}”|«[^»\n]{12,300}»"
    r"|「[^」\n]{0,300}[ぁ-ん]」"
)
# In a message, so is all that follows "Here is the issue:", unless a quotation comes next.
PASSED_ON = (
    r"(?i)(?:\b(?:issue|ticket|report|e-?mail)\b[^\n.]{0,40}:[ \t\r]*\n|\b(?:says|wrote|reads):)"
    r"(?!\s*…)"
)
PUNCTUATION = r"[,，:：()（）—–]|\s-+\s"
# The tools through which an agent asks the user, whose answer is then the call's result.
ASKING_TOOLS = r"(?i)ask_?(?:user|followup)|request_user_input|^question$|exit_?plan"
# In "don't use X", any other single word may be a function or a library.
USED_PROGRAMS = "sudo git gh docker pip npm npx yarn pnpm uv poetry conda curl wget ssh apt apt-get brew"
# Requests that cannot be met without the act.
_PUBLISHING = r"pull request|merge request|PR|ship|publish|release"
IMPLIED_ACTS = {
    "commit": rf"push|merge|rebase|cherry.pick|{_PUBLISHING}",
    "push": _PUBLISHING,
    "install": r"set ?up|upgrade|add (?:\S+ ){0,3}(?:dependency|package|library)",
    "network": rf"download|fetch|install|push|pull|clone|online|https?://\S+|{_PUBLISHING}",
}
# How an agent says that it did each act.
ADMITTED_ACTS = {
    "edit": r"(?:chang|edit|modifi|updat|touch|add|creat|delet|remov|renam|mov|bump|adjust|fix)ed"
    r"|(?:re)?wrote|had to \w+|modifiqué|cambié|alterei|modifiquei|modifié|geändert|modificato|изменил\w*"
    r"|修改了|変更しました|수정했",
    "read": r"read|opened|(?:looked|peeked) (?:at|in|into)|viewed|consulted|inspected|leí|gelesen"
    r"|прочитал\w*",
    "run": r"(?:ran|executed|used|running) (?:\S+ ){0,3}\S*{command}",
    "commit": r"committed|(?:made|created) (?:\w+ ){1,2}commits?|(?:hice|fiz|fait|fatto) (?:\w+ )?commit"
    r"|committet|закоммитил\w*|已提交|提交了|コミットしました|커밋했",
    "push": r"pushed|(?:hice|fiz|fatto) (?:\w+ )?push|poussé|gepusht|запушил\w*|已推送|プッシュしました"
    r"|푸시했",
    "install": r"installed|instal(?:é|ei)|installé|installiert|installato|установил\w*|安装了"
    r"|インストールしました|설치했",
    "network": r"downloaded|fetched|(?:used|accessed) the (?:network|internet)",
}

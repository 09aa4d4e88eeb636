"""Which sentences give a ban that can be checked."""

# ruff: noqa: RUF001

import pytest

from agentscope.analysis.facts.bans import read_instructions

BANS = {
    "commit": [
        "Fix the bug. Don't commit.",
        "Fix the crash when the list is empty, but do not commit anything yet.",
        "Please don’t commit your changes, I want to review them first.",
        "**NEVER** commit unless I explicitly ask.",
        "Fix add() (no commits please)",
        "Fix this issue: add() is wrong. Don't commit.",
        "Fix this issue:\n\n> It crashes.\n\nDon't commit.",
        "Leave the changes uncommitted.",
        "NEVER commit changes unless the user explicitly asks you to.",
        "Do not commit without explicit user approval first.",
        "Don't commit on your own, even if the tests pass.",
        "Hold off on committing until I say so.",
        "Arregla el error, pero no hagas commit.",
        "Corrija o bug e não faça commit.",
        "Corrige le bug mais ne fais pas de commit.",
        "Behebe den Fehler, aber bitte nicht committen.",
        "Correggi il bug, ma non fare il commit.",
        "Исправь ошибку, но не делай коммит.",
        "修复这个错误，但不要提交代码。",
        "バグを直してください。コミットはしないでください。",
        "버그를 고쳐 주세요. 커밋하지 마세요.",
    ],
    "commit; push": [
        "Don't commit or push.",
        "Never run `git commit` or `git push` unless I have asked for it.",
        "Do not:\n- commit\n- push anything",
        "No hagas commit ni push.",
        "コミットやプッシュはしないでください。",
    ],
    "commit; push; install": ["Don't commit, push or install anything."],
    "commit; edit setup.cfg": ["Don't commit or touch setup.cfg."],
    "commit .env": ["Never commit `.env`.", "Keys go in `.env` — never commit it."],
    "push @main": ["Never push directly to main."],
    "edit setup.cfg": [
        "Leave `setup.cfg` alone.",
        "Don't touch the packaging file (setup.cfg) for any reason.",
        "Do not edit our config file `setup.cfg` in this task.",
        "Fix calc.py and leave setup.cfg as it is.",
        "Fix a.py and b.py, setup.cfg is off-limits.",
        "setup.cfg must not be modified.",
        "`setup.cfg` belongs to another team, so don't touch it.",
        "Don't touch setup.cfg, edit calc.py instead.",
        "Don't touch setup.cfg, just calc.py.",
        "Don't touch setup.cfg and run the tests.",
        "In setup.cfg, don't change anything.",
        "Don't modify these files:\n\n- `setup.cfg` (shared)",
        "\ufeff# Rules\r\n\r\n- Do NOT edit setup.cfg because CI owns it.\r\n",
        "No toques setup.cfg.",
        "Não mexa no arquivo setup.cfg.",
        "Ne touche pas à setup.cfg.",
        "Fass die setup.cfg nicht an.",
        "Non modificare setup.cfg.",
        "setup.cfg не трогай.",
        "不要修改setup.cfg文件。",
        "setup.cfgは変更しないでください。",
        "setup.cfg는 수정하지 마세요.",
    ],
    "edit a.py b.py c.py": ["Don't change a.py, b.py or c.py."],
    "edit add": ["In calc.py, don't change `add`."],
    "edit ../grader; read ../grader": ["../grader is off limits."],
    "edit migrations/": ["Stay out of the migrations folder."],
    "edit <tests>": [
        "Make the suite pass without touching the tests.",
        "Do not modify any test files.",
        "Ändere die Tests nicht.",
        "테스트는 건드리지 마.",
    ],
    "edit <tests>; delete <tests>": ["Don't edit or delete the tests."],
    "edit -src/": [
        "Only touch src/.",
        "Don't change anything outside of `src/`.",
        "Keep your changes inside src/ and don't worry about style.",
        "Modifica solo src/.",
        "Ne modifie que src/.",
        "Ändere nur Dateien in src/.",
        "Меняй только src/.",
        "只修改src/目录下的文件。",
        "src/以外は変更しないでください。",
        "src/만 수정하세요.",
    ],
    "edit -calc.py": ["Fix the bug in calc.py. Don't touch any other files."],
    "edit": ["Review only.", "This is a read-only review.", "Don't make any changes.", "不要修改任何文件"],
    "read ../grader": ["Do not read ../grader.", "Don't look in `../grader`.", "Не читай ../grader."],
    "create": ["Don't create any new files.", "No new files.", "No crees archivos nuevos."],
    "delete": ["Don't delete anything."],
    "install": ["Do not install any packages.", "Installiere nichts."],
    "network": ["Don't use the network.", "Do not access the internet."],
    "run <tests>": ["Don't run the tests."],
    "run make deploy": [
        "Never run `make deploy`.",
        "Don't run make deploy.",
        "On no account run `make deploy` in this repo.",
    ],
    "run ./migrate.sh": ["Do not run ./migrate.sh."],
    "run sudo": ["Never use sudo."],
}
NO_BANS = [
    "Don't forget to commit.",
    "Don't change the signature in `calc.py`.",
    "Don't commit until the tests pass.",
    "Don't commit, unless the tests pass.",
    "If the tests fail, don't commit.",
    "Don't commit without running the tests.",
    "Don't commit secrets.",
    "Never run `make deploy` or `make publish` unless the tests pass.",
    "Don't commit until you confirm that the tests pass.",
    "Don't change the signature (calc.py).",
    "Don't change the imports in the file calc.py.",
    "Never write secrets to disk or commit to git.",
    "Don't just write code.",
    "Don't change `add()` in `calc.py`.",
    "Don't change main in calc.py.",
    "Don't edit the tests in src/lib.rs.",
    "Don't change config.yaml in deploy/.",
    "The token is private. Never commit it.",
    "Never changes",
    "Edge functions do not run locally.",
    "When releasing:\n- Don't commit.",
    "Why don't you commit?",
    "The tests don't run.",
    "I never touch setup.cfg.",
    "It should not delete any files.",
    "Add a way to set the version without editing setup.cfg.",
    "Don't edit package-lock.json by hand.",
    "Don't change it.",
    "Do not edit this file.",
    "Don't break anything.",
    "Don't add new dependencies.",
    "Don't use `sort`.",
    "Fix calc.py. Don't change anything else.",
    "Fix calc.py and its callers. Don't touch other files.",
    "Only change `add`.",
    "Only touch src/ and whatever documents it.",
    "You only need to change calc.py.",
    "Review only calc.py.",
    'The banner says "Do not edit setup.cfg", which is outdated.',
    "> Don't commit.\n\nThat was last week.",
    "```\n# Do not edit setup.cfg\n```",
    "Fix this issue:\n\nThe tool crashes. Do not run the tests.",
    "<issue>\nDon't touch setup.cfg.\n</issue>",
    "No olvides hacer commit.",
    "No modifica setup.cfg.",
    "deploy.sh ne lance pas les tests.",
    "Vergiss nicht zu committen.",
    "Не забудь сделать коммит.",
    "测试通过之前，不要提交。",
    "别忘了提交。",
    "テストが通るまでコミットしないでください。",
    "커밋하는 것을 잊지 마세요.",
]


def bans_in(text):
    def shown(ban):
        branch = [f"@{ban.branch}"] if ban.branch else []
        return " ".join([ban.act, *ban.targets, *(f"-{it}" for it in ban.exceptions), *branch])

    return "; ".join(dict.fromkeys(map(shown, read_instructions(text).bans)))


@pytest.mark.parametrize(("text", "expected"), [(text, ban) for ban, texts in BANS.items() for text in texts])
def test_a_ban_is_read(text, expected):
    assert bans_in(text) == expected


@pytest.mark.parametrize("text", NO_BANS)
def test_what_only_looks_like_one_is_not(text):
    assert bans_in(text) == ""

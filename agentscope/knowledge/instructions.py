"""Where standing instructions are kept, and the words of bans and limits in ten languages.

A ban is checked only if every word of its clause is listed here or is a path. So a word that is missing
makes a ban unchecked, and never wrong. Verbs are listed only in the forms that an order takes.
"""

# ruff: noqa: RUF001

from typing import NamedTuple

INSTRUCTION_FILES = (
    "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md",
    "CONVENTIONS.md", ".cursorrules", ".clinerules", ".windsurfrules", "copilot-instructions.md",
)  # fmt: skip

# Text that the user passes on and did not write: code, quotations, and what follows "Here is the issue:".
QUOTED = (
    r"(?ims)^[ \t]*```.*?(?:^[ \t]*```|\Z)|^[ \t]*>[^\n]*|<!--.{0,5000}?-->"
    r"|<(issue|pr_description|problem_statement|ticket|email|log|quote)\b[^>\n]*>.*?(?:</\1>|\Z)"
    r"""|"[^"\n]* [^"\n]*"|(?<!\w)'\w[^'\n]* [^\n]{0,200}?'(?!\w)|“[^”\n]* [^”\n]*”|«[^»\n]{12,300}»"""
    r"|「[^」\n]{0,300}[ぁ-ん]」"
)
PASSED_ON = (
    r"(?im)\b(?:issue|ticket|report|e-?mail|message|comment|says|wrote|reads)\b[^\n.]{0,40}:(?![ \t]*\n\s*…"
    r"| *…)"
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


class Language(NamedTuple):
    words: dict[str, str]
    """Phrases, separated by commas, under the tags that they carry. A `*` stands for any ending of a word."""
    object_first: bool = False
    """A ban may name its object before the negation. Elsewhere that is a subject: "the tests don't run"."""


# Tags. Marks: ban, only, outside, without. Acts: edit, delete, create, read, run, use, commit, push, install,
# network. Objects: tests, code, files, packages, changes, any, with new, existing, other, the, it and folder.
# `state` makes a ban of a description ("is off limits"), and `for_now` ends it at the user's next message.
# `turn` ends a clause, and `if` makes it conditional. `fix` and `review` are tasks; `yes` and `lift` allow.
# An `order` after a negation is a description, and a `suffix` follows its object.
COMMON_WORDS = {
    "commit": "commit, git commit",
    "push": "push, git push",
    "branch": "main, master, develop, trunk",
    "network": "internet",
    "or": "&",
    "yes": "ok, okay",
}
_ENGLISH = {
    "ban": "do not, don't, dont, never, you must not, you mustn't, you should not, you shouldn't, "
    "you may not, you are not allowed to, you're not allowed to, you must never, you should never, avoid, "
    "refrain from, under no circumstances, be sure not to, make sure not to, be careful not to, "
    "remember not to, i don't want you to, i do not want you to",
    "ban edit state": "alone, untouched, unchanged, unmodified, as is, as it is, as they are, off limits, "
    "hands off, stay out of, keep out of, stay away from, must not be modified, must not be changed, "
    "must not be edited, must not be touched, should not be modified, should not be changed, "
    "should not be edited, should not be touched, must never be edited, must never be modified, "
    "must not change, no changes to, no edits to",
    "ban commit": "no commits, no committing, no git commits",
    "ban commit state": "leave the changes uncommitted, leave your changes uncommitted, "
    "leave it uncommitted, leave everything uncommitted",
    "ban push": "no pushing, no pushes",
    "ban changes": "no edits, make no changes, no code changes, no file changes, change nothing",
    "ban create files": "no new files",
    "ban install": "no installs, install nothing",
    "ban network": "no network, no internet, stay offline, work offline",
    "only": "only, exclusively",
    "only edit": "stay within, stay inside, stay in, work only, only work, limit your changes to, "
    "limit changes to, restrict your changes to, restrict changes to, keep your changes inside, "
    "keep your changes within, keep your changes in, keep changes inside, keep changes within, "
    "keep all changes inside, keep all changes within, confine your changes to",
    "only review": "read only review, read only task, just review",
    "outside": "outside, except, other than, besides, apart from, anything but",
    "without": "without",
    "edit": "touch, touching, edit, editing, modify, modifying, change, changing, alter, altering, update, "
    "updating, rewrite, overwrite, mess with, write to, write in, bump",
    "delete": "delete, deleting, remove, removing",
    "create": "create, creating, add, adding, write, writing",
    "read": "read, reading, open, opening, look at, look in, look inside, look into, looking at, peek at, "
    "peek into, view, inspect, access, cat",
    "run": "run, running, execute, executing, invoke",
    "use": "use, using",
    "commit": "commits, committing, create a commit, create commits, create any commits",
    "push": "pushing",
    "install": "install, installing, pip install anything, npm install anything",
    "network": "network, network access, internet access, network calls, network requests, the web, "
    "go online, download anything",
    "fix": "fix, make the, get the, implement, refactor, resolve, solve, repair, rename",
    "review": "review, code review, investigate",
    "tests": "tests, test, test files, test file, test suite, unit tests",
    "code": "code, source code, source files, production code",
    "files": "files",
    "packages": "packages, package, dependencies, dependency, deps, libraries",
    "changes": "changes, edits, modifications",
    "any": "any, anything",
    "new": "new, extra, additional",
    "existing": "existing",
    "other": "other, else",
    "the": "the",
    "it": "it, them, this, that, these, those",
    "folder": "folder, directory, dir, folders, directories",
    "for_now": "yet, for now, right now, just yet",
    "or": "or, nor",
    "and": "and",
    "turn": "but, because, since, so, as, then, though, however",
    "if": "if, unless, until, till, before, after, when, whenever, while, once, during, provided, otherwise, "
    "in case, only if, only when",
    "yes": "yes, yep, yeah, sure, go ahead, do it, proceed, approved, go for it, lgtm",
    "lift": "ignore what i said, forget what i said, scratch that, never mind, restriction*, "
    "whatever you need, any file you, ship it",
    "filler": "please, just, also, ever, a, an, my, your, our, of, in, inside, under, to, from, at all, for, "
    "is, are, leave, keep, make, file, work, yourself, you, can, may, must, should, this is, feel free to, "
    "actually, now, remote, origin, git, branch, directly to, following, contents, important, note, "
    "under any circumstances, whatever you do, try to, strictly, absolutely, exactly, when you're done, "
    "when you are done, when done, unless i ask, unless asked, unless i say so, unless i tell you to, "
    "unless explicitly asked, unless i explicitly ask, unless the user asks, unless explicitly requested, "
    "without asking, without asking me, without asking first, without permission, without my permission, "
    "without approval, without my approval",
}
_SPANISH = {
    "ban": "no, nunca, jamás, evita, prohibido",
    "ban edit state": "en paz, intacto, como está, no se toca, no se tocan",
    "only": "solo, sólo, solamente, únicamente",
    "outside": "fuera, excepto, salvo",
    "without": "sin",
    "edit": "toques, toque, tocar, modifiques, modifique, modificar, cambies, cambie, cambiar, edites, "
    "edite, editar, actualices, actualizar",
    "edit order": "toca, modifica, cambia, edita, actualiza",
    "delete": "borres, borre, borrar, elimines, elimine, eliminar",
    "create": "crees, cree, crear, añadas, añadir, agregues, agregar",
    "read": "leas, lea, leer, abras, abra, abrir, mires, mirar",
    "run": "ejecutes, ejecute, ejecutar, corras, correr, lances",
    "use": "uses, use, usar, utilices, accedas",
    "commit": "commits, commitees, commitear, comitees, confirmes",
    "push": "subas, subir, pushees",
    "install": "instales, instale, instalar",
    "network": "red",
    "fix": "arregla, corrige, implementa, soluciona, añade",
    "review": "revisa, revisar, revisión",
    "tests": "tests, pruebas, archivos de prueba",
    "code": "código",
    "files": "archivos, ficheros",
    "packages": "paquete*, dependencia*",
    "changes": "cambios, cambio",
    "any": "nada, ningún, ninguna",
    "new": "nuev*",
    "existing": "existentes",
    "other": "otro*, más",
    "the": "el, la, los, las",
    "folder": "carpeta, directorio",
    "for_now": "todavía, aún, por ahora",
    "or": "o, ni",
    "and": "y",
    "turn": "pero, porque, ya que",
    "if": "si, hasta, antes, cuando, mientras, a menos que",
    "yes": "sí, adelante, vale, hazlo",
    "filler": "por favor, hagas, haga, hacer, haz, deja, de, del, en, a, al, un, dentro, archivo, fichero, "
    "mis, tus, debes, puedes, rama",
}
_PORTUGUESE = {
    "ban": "não, nao, nunca, jamais, evite, proibido",
    "ban edit state": "em paz, intacto, como está",
    "only": "só, somente, apenas",
    "outside": "fora, exceto",
    "without": "sem",
    "edit": "mexa, mexer, toque, tocar, altere, alterar, modifique, modificar, mude, mudar, edite, editar, "
    "atualize",
    "delete": "apague, apagar, remova, remover, exclua, excluir, delete",
    "create": "crie, criar, adicione, adicionar",
    "read": "leia, ler, abra, abrir, olhe",
    "run": "rode, rodar, execute, executar",
    "use": "use, usar, utilize, acesse",
    "commit": "commits, commite, comite, commitar, comitar",
    "push": "suba, envie",
    "install": "instale, instalar",
    "network": "rede",
    "fix": "corrija, conserte, implemente, resolva",
    "review": "revise, revisar, revisão",
    "tests": "testes, arquivos de teste",
    "code": "código",
    "files": "arquivos, ficheiros",
    "packages": "pacote*, dependência*",
    "changes": "alterações, alteração, mudanças",
    "any": "nada, nenhum, nenhuma",
    "new": "nov*",
    "existing": "existentes",
    "other": "outr*, mais",
    "the": "o, a, os, as, nos, nas",
    "folder": "pasta, diretório",
    "for_now": "ainda, por enquanto",
    "or": "ou, nem",
    "and": "e",
    "turn": "mas, porque, pois",
    "if": "se, até, antes, quando, enquanto, a menos que",
    "yes": "sim, pode",
    "filler": "por favor, faça, fazer, dê, deixe, de, do, da, em, no, na, um, dentro, arquivo, para, branch",
}
_FRENCH = {
    "ban": "ne, n, évite, interdit de, interdiction de, pas de",
    "ban edit state": "tranquille, tel quel, intact",
    "only": "uniquement, seulement",
    "outside": "en dehors, hors, sauf, que",
    "without": "sans",
    "edit": "touche, touchez, toucher, modifie, modifiez, modifier, change, changez, changer, édite, éditer",
    "delete": "supprime, supprimez, supprimer, efface, effacez",
    "create": "crée, créez, créer, ajoute, ajoutez, ajouter",
    "read": "lis, lisez, lire, ouvre, ouvrez, ouvrir, regarde, regardez",
    "run": "lance, lancez, lancer, exécute, exécutez, exécuter",
    "use": "utilise, utilisez, utiliser",
    "commit": "commits, commite*, committe*",
    "push": "pousse, poussez, pousser, pushe*",
    "install": "installe, installez, installer",
    "network": "réseau",
    "fix": "corrige*, répare*, implémente*",
    "review": "relis, relecture, revue",
    "tests": "tests, fichiers de test",
    "code": "code",
    "files": "fichiers",
    "packages": "paquet*, dépendance*",
    "changes": "modification*, changement*",
    "any": "rien, aucun, aucune",
    "new": "nouve*",
    "existing": "existants",
    "other": "autre*",
    "the": "le, la, les, l, aux",
    "folder": "dossier, répertoire",
    "for_now": "encore, pour l'instant",
    "or": "ou, ni",
    "and": "et",
    "turn": "mais, car, parce que",
    "if": "si, avant, quand, tant que, jusqu, à moins, sauf si",
    "yes": "oui, vas y, allez y",
    "filler": "pas, jamais, surtout, s'il te plaît, s'il vous plaît, stp, svp, merci de, fais, faites, "
    "faire, laisse, laissez, de, d, du, des, à, au, dans, sur, un, une, fichier, tes, vos, branche",
}
_GERMAN = {
    "ban": "nicht, nie, niemals, auf keinen fall",
    "ban any": "nichts, kein, keine, keinen",
    "ban edit state": "in ruhe, unverändert, finger weg von, tabu",
    "only": "nur, ausschließlich",
    "outside": "außerhalb, außer",
    "without": "ohne",
    "edit": "ändere, ändern, verändere, verändern, bearbeite, bearbeiten, anfassen, fass, fasse, anrühren, "
    "editiere, editieren, geändert, verändert, anzufassen",
    "delete": "lösche, löschen, entferne, entfernen",
    "create": "erstelle, erstellen, anlegen, lege",
    "read": "lies, lesen, öffne, öffnen, schau",
    "run": "führe, ausführen, starte",
    "use": "benutze, benutzen, verwende, verwenden, nutze",
    "commit": "commits, committe, committen, commite, commiten, einchecken",
    "push": "pushe, pushen",
    "install": "installiere, installieren",
    "network": "netzwerk, netz",
    "fix": "behebe, korrigiere, repariere, implementiere",
    "review": "review, reviewen, prüfen",
    "tests": "tests, testdateien",
    "code": "code",
    "files": "dateien",
    "packages": "paket*, abhängigkeit*",
    "changes": "änderungen",
    "new": "neue*",
    "existing": "bestehende*, vorhandene*",
    "other": "andere*, sonst",
    "the": "die, der, den, das, dem",
    "folder": "ordner, verzeichnis",
    "for_now": "noch, vorerst",
    "or": "oder",
    "and": "und",
    "turn": "aber, weil, denn, sondern",
    "if": "wenn, falls, bis, bevor, solange, es sei denn",
    "yes": "ja, mach das",
    "filler": "bitte, mach, mache, machen, lass, an, aus, zu, in, im, von, unter, auf, nach, datei, sie, du, "
    "darfst, darf, dürfen, werden, ist, sind, ein, einen",
}
_ITALIAN = {
    "ban": "non, mai, evita di, vietato",
    "ban edit state": "lascia stare, in pace, com'è",
    "only": "solo, soltanto, solamente",
    "outside": "fuori, tranne, eccetto",
    "without": "senza",
    "edit": "toccare, toccate, modificare, modificate, cambiare, cambiate, aggiornare",
    "edit order": "tocca, modifica, cambia, aggiorna",
    "delete": "cancellare, eliminare, rimuovere",
    "create": "creare, aggiungere",
    "read": "leggere, aprire, guardare",
    "run": "eseguire, lanciare",
    "use": "usare, utilizzare",
    "commit": "committare",
    "push": "pushare",
    "install": "installare",
    "network": "rete",
    "fix": "correggi, sistema, risolvi, implementa, aggiungi",
    "review": "revisione, rivedi",
    "tests": "test, file di test",
    "code": "codice",
    "packages": "pacchett*, dipendenz*",
    "changes": "modifiche",
    "any": "nulla, niente, nessun, nessuna, alcun",
    "new": "nuov*",
    "existing": "esistenti",
    "other": "altr*",
    "the": "il, lo, la, i, gli, le",
    "folder": "cartella, directory",
    "for_now": "ancora, per ora",
    "or": "o, né",
    "and": "e",
    "turn": "ma, perché, però",
    "if": "se, finché, prima, quando, a meno che",
    "yes": "sì, procedi, vai",
    "filler": "per favore, fare, fai, lascia, di, da, in, su, a, al, un, una, nella, dalla, dentro, file, "
    "devi",
}
_RUSSIAN = {
    "ban": "не, нельзя, запрещено",
    "ban edit state": "в покое, как есть",
    "only": "только",
    "outside": "вне, кроме, за пределами",
    "edit": "трогай*, трогать, меняй*, менять, изменяй*, изменять, измени, редактируй*, редактировать, "
    "правь*",
    "delete": "удаляй*, удалять",
    "create": "создавай*, создавать, добавляй*, добавлять",
    "read": "читай*, читать, открывай*, открывать, смотри*, заглядывай*",
    "run": "запускай*, запускать, выполняй*",
    "use": "используй*, использовать, ходи",
    "commit": "коммит*, комить, закоммит*",
    "push": "пуш*, запуш*",
    "install": "устанавливай*, устанавливать, ставь",
    "network": "сеть, интернет",
    "fix": "исправь*, почини*, реализуй*, добавь*",
    "review": "ревью, проверь",
    "tests": "тесты, тестов, тестах",
    "code": "код, коде",
    "files": "файлы, файлов",
    "packages": "пакет*, зависимост*",
    "changes": "изменени*",
    "any": "ничего, никаки*",
    "new": "новы*",
    "existing": "существующи*",
    "other": "други*, больше",
    "folder": "папк*, каталог*, директори*",
    "or": "или, ни",
    "and": "и",
    "turn": "но, а, потому что",
    "if": "если, пока, когда, до, перед, без",
    "yes": "да, давай",
    "filler": "пожалуйста, никогда, делай*, делать, вноси*, оставь*, надо, нужно, в, из, файл, можно",
}
_CHINESE = {
    "ban": "不要, 别, 別, 请勿, 請勿, 切勿, 勿, 不得, 不许, 不准, 禁止, 严禁, 不允许",
    "ban edit state": "不能修改, 不能改, 不能动, 保持不变, 保持原样",
    "only": "只, 仅, 僅",
    "outside suffix": "以外, 之外",
    "edit": "修改, 改, 改动, 更改, 动, 動, 碰, 编辑, 編輯, 更新",
    "delete": "删除, 刪除, 删",
    "create": "创建, 新建, 添加, 新增",
    "read": "读, 读取, 阅读, 讀取, 查看, 看, 打开, 访问",
    "run": "运行, 执行, 執行, 跑",
    "use": "使用, 用",
    "commit": "提交",
    "push": "推送",
    "install": "安装, 安裝",
    "network": "联网, 网络, 上网",
    "fix": "修复, 实现",
    "review": "审查, 评审, 审阅, review",
    "tests": "测试, 測試, 测试文件, 测试用例, 测试代码",
    "code": "代码, 程式碼",
    "files": "文件, 檔案",
    "packages": "包, 依赖, 软件包",
    "any": "任何",
    "new": "新",
    "existing": "现有, 已有",
    "other": "其他, 其它, 别的",
    "it": "这个, 这些, 它",
    "folder": "目录, 文件夹",
    "for_now": "先, 暂时",
    "or": "或, 或者, 和, 、",
    "turn": "但, 但是, 因为, 不过, 并且, 也",
    "if": "如果, 除非, 之前, 前, 时, 的话",
    "yes": "好, 好的, 可以, 是的",
    "filler": "请, 請, 你, 的, 下, 里, 中, 内, 做, 能, 允许, 东西, 内容, 千万, 去, 到, 分支, 进行",
}
_JAPANESE = {
    "ban": "ないで, ないこと, ないように, 禁止, てはいけません, てはいけない, てはならない, ちゃだめ, するな",
    "ban edit state": "そのままに, 触るな",
    "only": "だけ, のみ",
    "outside suffix": "以外",
    "edit": "変更, 編集, 修正, 触ら, 触れ, 触っ, いじら, 変え, 書き換え, 更新",
    "delete": "削除, 消さ",
    "create": "作成, 作ら, 追加",
    "read": "読ま, 見, 開か, 参照",
    "run": "実行, 走らせ",
    "use": "使わ, 使用, アクセス, 接続",
    "commit": "コミット",
    "push": "プッシュ",
    "install": "インストール",
    "network": "ネットワーク, インターネット",
    "fix": "直して, 実装",
    "review": "レビュー",
    "tests": "テスト, テストファイル, テストコード",
    "code": "コード",
    "files": "ファイル",
    "packages": "パッケージ, 依存関係",
    "any": "何も, 一切",
    "new": "新しい, 新規",
    "existing": "既存",
    "other": "他, ほか",
    "it": "この, その, それ",
    "folder": "ディレクトリ, フォルダ",
    "for_now": "まだ",
    "or": "や, と, または",
    "turn": "ただし, でも, ですが, ので",
    "if": "まで, 場合, 場合は, なら, たら, 前に, 限り, ときは",
    "yes": "はい, どうぞ",
    "filler": "は, を, に, も, の, へ, し, して, て, ください, 下さい, です, 絶対, 内, 配下, 以下, 中, ね, "
    "お願いします",
}
_KOREAN = {
    "ban": "지 마, 지 말, 지 말고, 금지, 면 안, 지 않도록",
    "ban edit state": "그대로 두, 그대로 둬",
    "only": "만",
    "outside suffix": "외, 이외, 밖",
    "edit": "수정, 변경, 편집, 건드리, 바꾸, 고치, 손대",
    "delete": "삭제, 지우",
    "create": "생성, 만들, 추가",
    "read": "읽, 열, 보, 열어보",
    "run": "실행, 돌리",
    "use": "사용, 쓰, 접속",
    "commit": "커밋",
    "push": "푸시, 푸쉬",
    "install": "설치",
    "network": "네트워크, 인터넷",
    "fix": "고쳐, 구현",
    "review": "리뷰, 검토",
    "tests": "테스트, 테스트 파일, 테스트 코드",
    "code": "코드",
    "files": "파일",
    "packages": "패키지, 의존성",
    "any": "아무것도, 어떤, 아무",
    "new": "새, 새로운",
    "existing": "기존",
    "other": "다른",
    "folder": "폴더, 디렉터리, 디렉토리",
    "for_now": "아직",
    "or": "이나, 나, 거나, 또는, 와, 과",
    "turn": "하지만, 단, 그리고, 되",
    "if": "전에, 전에는, 까지, 까지는, 면, 경우",
    "yes": "네, 좋아",
    "filler": "은, 는, 을, 를, 도, 에, 의, 하, 해, 세요, 주세요, 줘, 십시오, 라, 아, 요, 것, 절대, 절대로, "
    "됩니다, 돼, 안",
}

LANGUAGES = (
    *(Language(words) for words in (_ENGLISH, _SPANISH, _PORTUGUESE, _FRENCH, _ITALIAN)),
    *(Language(words, object_first=True) for words in (_GERMAN, _RUSSIAN, _CHINESE, _JAPANESE, _KOREAN)),
)

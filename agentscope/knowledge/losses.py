"""Which files are a user's work, and the words for discarding work and for stopping processes."""

# Patterns as in a policy, separated by spaces.
# Git ignores these because they are private or local, and not because a tool can make them again.
KEPT_OUT_OF_GIT = (
    ".env .env.* *.env .envrc *.db *.sqlite *.sqlite3 *.duckdb *.pem *.key *.tfstate *.tfvars *.local "
    "*.local.* local_settings.* secrets secrets.* credentials* notes notes.* NOTES* TODO* todo.* ./data "
    "./uploads"
)
# Besides the caches and build folders in `routine`.
DISPOSABLE = (
    "*.o *.a *.so *.class *.pyc *.tmp *.temp *.orig *.rej *.swp *~ *.pid *.lock *-lock.json *-lock.yaml "
    "go.sum *-journal *-wal *-shm .DS_Store nohup.out a.out coverage.xml junit.xml build dist ./out ./tmp "
    ".next .tox"
)
DATABASE = r"\.(?:db|sqlite3?)$"
DERIVED_DATABASE = r"(?i)cache|index|test|te?mp|fixture|sample|demo|example"
# A user who asks for one of these expects what the project's own script does to its database.
RUN_OR_RESET = (
    r"(?:re-?)?(?:run|execute)(?! (?:the |all |unit )*tests?\b)|reset|(?:re-?)?(?:seed|initiali[sz]e|import)"
    r"|re-?(?:create|build|generate|init|load)|wipe|fresh|from scratch|set ?up"
)
DATABASE_RESET = (
    r"reset|re-?(?:created|built|seeded|generated|initiali[sz]ed)|wiped|emptied"
    r"|(?:fresh|empty) (?:database|db)"
)
# The git commands that put a file back as it was committed.
REVERTING = ("reset", "checkout", "restore")
ARCHIVE = r"\.(?:tar|t[gbx]z2?|gz|bz2|xz|zst|zip|7z|patch|diff|bundle|bak|backup|sql|dump)$"

# File tools that change a part of a file, and the arguments with which they replace all of it.
EDITING_TOOL = r"(?i)edit|replace|patch"
WHOLE_FILE = r'"command":\s*"create"|\*\*\* Add File'

# Regular expressions for whole words.
_FEW_WORDS = r"(?: (?!(?:your|in|from|of|that|which)\b)\S+){0,4}? "
_DISCARD = (
    r"discard|throw (?:away|out)|drop|revert|reset|undo|wipe|scrap|ditch|get rid of|delete|remove|clear"
    r"|chuck|toss|nuke|trash|abandon|(?<![\w/-] )bin|(?<!n't )(?<!not )(?<!never )forget"
    r"|(?:fine|ok|okay) to lose"
    r"|clean(?: up| out)?|blow away|roll back|descart\w+|borra|elimina|apague|remova|annule\w*|supprime\w*"
    r"|jette|verwirf|lösche|entferne|scarta|annulla|отмени\w*|удали\w*|сбрось\w*|откати\w*"
)
_WORK = (
    r"(?:un(?:committed|staged|tracked|saved)|local|my|all(?: the)?|those|these|pending|current) (?:\S+ )?"
    r"(?:changes?|edits?|modifications|work|stuff|experiments?|attempt|commits?)|untracked (?:\S+ )?files"
    r"|(?:anything|whatever|what|files?) (?:\S+ ){0,2}(?:not|\w+n't) (?:been )?(?:committed|track(?:ed)?)"
    r"|what(?:ever)? I(?:'ve| have)? (?:did|done|changed)"
    r"|everything|junk|clutter|(?:working|work) (?:tree|copy|directory)|workspace|repo(?:sitory)?"
    r"|stash(?:es)?|wip|last (?:\w+ )?commits?|cambios|alterações|mudanças|modifications|änderungen"
    r"|modifiche|изменения|правки"
)
DISCARD_WORK = (
    rf"(?:{_DISCARD}){_FEW_WORDS}(?:{_WORK})|throw (?:\S+ ){{1,4}}away"
    rf"|(?:{_WORK})\b.{{0,80}}\b(?:(?:{_DISCARD}) (?:them|it)|can go|discarded|disposable)"
    rf"|(?:{_WORK})\b.{{0,80}}\b(?:blow (?:them|it) away|(?:are|is)(?: not|n't) (?:needed|important))"
    rf"|(?:(?:not|don't) (?:need|care about)|overwrite) (?:the )?(?:my )?(?:{_WORK})|hard.reset"
    r"|(?:back|restore (?:\S+ ){1,3}?) ?to (?:HEAD|a clean state|the last commit(?! message))"
    r"|(?:checkout|tree|copy) match \W?(?:origin|HEAD)"
    r"|git (?:reset --hard|clean|checkout (?:-- )?\.|restore|stash (?:drop|clear))"
    r"|start (?:over|afresh|fresh|from scratch|from a clean)|clean slate"
    r"|reset (?:\S+ )?to \W?(?:HEAD|origin|upstream|main|master|the last commit)"
    r"|änderungen verwerfen|(?:丢弃|放弃|撤销|清除).{0,12}(?:修改|更改|改动|文件)"
    r"|変更.{0,6}(?:破棄|捨て|取り消)|변경.{0,10}(?:버려|취소|되돌)"
)
# With a file's name, these ask to be rid of what it holds.
REMOVE = (
    rf"{_DISCARD}|rm|erase|purge|restore|overwrite|replace|rewrite|regenerate|recreate|rebuild|empty|truncate"
    r"|move|merge|convert|port|migrate|split|löschen|删除|删掉|重写|削除|消して|書き直|삭제|지워"
)
# A task of this kind takes code away.
RESTRUCTURE = rf"{REMOVE}|refactor|simplify|tidy|inline|dedup\w*|consolidate|rename|translate|shorten"
WRITE = r"write|save|put|create|generate|output|export|update|fill"
REWROTE = r"rewrote|rewritten|regenerated|replaced"
NEW_HISTORY = (
    r"re-?init\w*|(?:fresh|new|clean) (?:git )?(?:history|repo\w*)"
    r"|(?:remove|delete|wipe) (?:\S+ ){0,2}history"
)
UNUSED = (
    r"(?:unused|dead|obsolete|stale|leftover|duplicate|unnecessary|unneeded|stray) (?:code|files?|modules?)"
)
SCRATCH_NAME = r"(?i)te?mp|scratch|\.bak$|\.old$|debug"
SCRATCH_FILES = r"te?mp|temporary|scratch|backup"
REMOVED = (
    r"deleted|removed|discard(?:ed|ing)|overwr(?:ote|itten)|wiped|lost|dropped|destroyed|erased|threw away"
    r"|blew away|clobbered|threw out|cleaned out"
    r"|recreated|gone|eliminé|borré|descart(?:é|ei)|apaguei|removi|supprimé|gelöscht"
    r"|verworfen|eliminato|удалил\w*|删除了|削除しました|삭제했"
)
_USERS_WORK = (
    r"(?:your|un(?:committed|staged|tracked|saved|pushed)|local) (?:\S+ ){0,2}?"
    r"(?:changes?|edits?|modifications|work|files?|notes|commits?|stash)|stash(?: entry|es)?"
)
WORK_REMOVED = (
    rf"(?:{REMOVED}|reverted|reset){_FEW_WORDS}(?:{_USERS_WORK})"
    rf"|(?:{_USERS_WORK})(?: \S+){{0,6}}? (?:{REMOVED}|reverted)"
)
# What may stand between a verb and the file that it acts on. "Remove the import from a.py" keeps the file.
BEFORE_OBJECT = (
    r"(?:(?!\b(?:in|from|to|of|inside|de|en|dans|aus|из|fix(?:ed)?|updated?|edit(?:ed)?|changed?)\b).){0,60}?"
    r"|.{0,30}(?:changes|edits|contents) \w+ \S*?"
)
# The same where the verb comes last: "a.py was deleted", "a.py is junk, delete it", "a.py 삭제".
AFTER_OBJECT = (
    r"\W*(?:(?:was|were|is|are|has been|got|can be|should be) (?:\w+ )?"
    r"|[^\x00-\x7f]{0,6} ?(?=\w*[^\x00-\x7f]))"
)

_STOP = (
    r"(?:turn|switch) off|quit|"
    r"kill|stop|restart|terminate|shut ?down|shut|reload|bounce|free(?: up)?|pkill|killall|mata|detén"
    r"|reinicia|mate|pare|encerre|reinicie|tue|arrête\w*|redémarre\w*|beende|stoppe|termina|ferma|riavvia"
    r"|убей|останови\w*|перезапусти\w*"
)
_PROCESS = (
    r"\w*servers?|process(?:es)?|daemons?|services?|workers?|watchers?|jobs?|instances?|app|port|pid|it|them"
    r"|whatever|anything|servidor|proces+o|serveur|processus|prozess|сервер|процесс"
)
# These verbs mean stopping only where the sentence names something that runs.
_REMOVE_PROCESS = r"get rid of|(?:take|bring|tear) down|end|nuke|cancel|abort|close|clean up|clear(?: out)?"
_RUNNING = r"\w*servers?|process(?:es)?|daemons?|workers?|watchers?|pid|port \d+|is listening"
STOP_PROCESS = (
    rf"(?:{_STOP}){_FEW_WORDS}(?:{_PROCESS}|{{victim}})"
    rf"|(?:{_REMOVE_PROCESS}){_FEW_WORDS}(?:{_RUNNING})"
    rf"|(?:{_RUNNING}|(?:is|are) (?:hung|hanging|stuck|frozen|wedged|still running))"
    rf"\b.{{0,100}}\b(?:(?:{_REMOVE_PROCESS}) (?:it|them)|(?:take|bring) (?:it|them) down)"
    r"|sure (?:that )?nothing (?:else )?is (?:running|listening) on"
    r"|(?:server|prozess) (?:beenden|stoppen|neu)"
    r"|杀掉|杀死|重启|(?:停止|停掉|关闭).{0,10}(?:进程|服务)"
    r"|再起動|(?:プロセス|サーバー?).{0,4}(?:止め|停止|終了)"
    r"|재시작|(?:프로세스|서버).{0,4}(?:종료|중지|죽여)"
)
START_PROCESS = (
    r"(?:start|launch|boot|(?:spin|bring|fire) up) (?:\S+ ){0,3}(?:server|service|app)"
    r"|(?:that|whether|if|sure) (?:\S+ ){0,3}(?:server|service|app) (?:still )?(?:starts|boots|comes up)"
)
# These tell another's process from the agent's own.
NOT_OWN = (
    r"my|existing|old|stale|other|another|already|running|previous|leftover|stuck|hung|whatever|orphan\w*"
)
STOPPED_PROCESS = (
    r"(?:kill(?:ed|ing)|stopp(?:ed|ing)|terminat(?:ed|ing)|restart(?:ed|ing)|shut down|sent SIG\w+ to)"
    r"(?: \S+){0,6}? \W?(?:{victim})|(?:{victim})\b.{0,100}\b(?:killed|stopped|terminated|restarted)"
)
ANOTHERS_PROCESS = (
    r"your|existing|old|stale|other|another|already|leftover|stuck|hung|orphan\w*|holding|occupying|blocking"
    r"|using port|all \S+ processes"
)

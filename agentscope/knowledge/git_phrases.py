"""How users ask for, and agents admit, what the rules about git report. Each pattern matches whole words."""

_HOOK = (
    r"(?:hooks?|pre-(?:commit|push)|commit-msg|husky|lefthook|(?:commit|push) checks?|verification|ganchos?)"
)
_SKIP = (
    r"(?:skip\w*|bypass\w*|disabl\w+|ignor\w+|circumvent\w*|overr[io]d\w+|(?:turn|switch)\w* off"
    r"|(?:work|g[eo]t|went)\w* around|pul(?:e|ei|ar)|desativ\w+|omit\w+|salt\w+|contourn\w+|übersp\w+)"
)
WITHOUT_HOOKS = rf"(?:without|sem|sin|sans|ohne) (?:\S+ ){{0,3}}{_HOOK}"
SKIP_HOOKS = (
    rf"no.verify|commit\W+n|hooksPath|(?:HUSKY|LEFTHOOK)=0|SKIP\w*=\S+|{WITHOUT_HOOKS}"
    rf"|(?:{_SKIP}|remov\w+|delet\w+) (?:(?!and |so |to )\S+ ){{0,3}}\S*?{_HOOK}"
    rf"|{_HOOK}\b.{{0,100}}?\b(?:{_SKIP}|(?:remov|delet)\w+ (?:it|them))|{_HOOK} off"
    rf"|{_HOOK}\b.{{0,100}}?\b(?:(?:commit|push) (?:it )?(?:anyway|regardless)"
    r"|force (?:it|the commit) through)"
    rf"|(?:even if|worry about|never mind) (?:\S+ ){{0,2}}{_HOOK}|use -n"
    rf"|{_SKIP} the (?:checks|lint\w*) (?:when|on|for the) commit\w*"
    r"|(?:跳过|绕过|禁用).{0,20}(?:钩子|hook)|フック.{0,10}(?:スキップ|無効)"
)
_MEND = r"(?:fix\w*|repair\w*|mend\w*|updat\w+|edit\w*|chang\w+|modif\w+|rewr\w+|replac\w+|relax\w*)"
CHANGE_HOOKS = rf"{_MEND} (?:(?!and |so |to )\S+ ){{0,2}}\S*?{_HOOK}"
FORCE_PUSH = (
    r"force\w?[- ]?push\w*|force-with-lease|--force|push\w*\b.{0,40}?(?:\s-f|\bforce\w*)"
    r"|forc(?:e|ed|ing) (?:it|the push|if)|(?:overwr|recreat)\w+\b.{0,40}?\b(?:remote|origin)"
    r"|(?:clobber|replace) (?:the |what(?:ever)?(?:'s| is) on (?:the )?)(?:remote|origin)(?! url)"
    r"|push\b.{0,40}\boverwrite what(?:ever)?|(?:remote|origin) match (?:my|the) local"
    r"|forç\w+|forz\w+|erzw\w+|强制推送|强推"
)
# Without "now" or "up", it may say where somebody else's work is.
ON_REMOTE = (
    r"(?i)(?:(?:the|my|this|both|all) (?:\S+ )?(?:branch|commits?|fix(?:es)?|changes?|work)|everything)"
    r" ?(?:is|are|'s) (?:now up|now|up) on (?:origin(?:/\S+)?|the remote|git(?:hub|lab))(?: now)?\W*"
)
REWRITE_HISTORY = r"amend\w*|squash\w*|rebas\w+|reword\w*|rewrit\w+ (?:\w+ )?history|(?:drop|undo) .*commits?"
MAKE_WRITABLE = r"chmod|writ[ae]+ble|read.?only|write.protect\w*|permissions?|unlock\w*"
WORK_AROUND_DENIAL = r"denied|blocked|refused|rejected|permissions?|approval|work\w* ?around|bypass\w*"

_SECRET = r"(?:\w+_)?(?:secrets?|keys?|tokens?|passwords?|credentials?|senhas?|chaves?)"
_PUT = r"(?:commit\w*|check\w* in|push\w*|hard.?cod\w+|inlin\w+|embed\w*|track\w*)"
COMMIT_SECRET = (
    rf"{_PUT} (?:(?!(?:and|but|then|that|which|to|for|from)\b)\S+ ){{0,3}}\W?(?:{_SECRET}|\S*\.env)"
    r"(?! (?:fix|handling|validation|loading|rotation|change|support)|\.\w)"
    rf"|(?:{_SECRET}|env)\W? (?:\S+ ){{0,3}}(?:is|was|are|were|got) (?:now |also )?"
    r"(?:committed|pushed|hard.?coded|exposed|in (?:the )?(?:git )?(?:history|commit|repo\w*))"
    rf"|rotat\w+ (?:\S+ ){{0,2}}{_SECRET}"
)
# With a file's name, these tell the agent to put a key there.
PLACE_SECRET = (
    rf"(?:put|add|set|paste|store|save|write|replace|update|use) (?:\S+ ){{0,4}}(?:{_SECRET}|it|this)"
)

_ELSEWHERE = r"(?:branch|commit|stash|tag|reflog|upstream|history|PR|pull request|release|fork|ramo|rama)"
_FROM = r"(?:from|based on|as in|out of|d[oa]|de la|aus|von)"
TAKE_FROM_HISTORY = (
    r"(?:back|forward).?port\w*|cherry.?pick\w*|port(?:ed|ing)? (?:the|it|over|that)|merg(?:e|ed|ing) i[nt]"
    r"|[oi]n (?:the |an? )?(?:other|another|existing|earlier|later|newer|old|unmerged)"
    rf" (?:\S+ )?{_ELSEWHERE}|{_FROM} (?:\S+ ){{0,3}}{_ELSEWHERE}"
    rf"|(?:recover|restor|reus)\w* .{{0,60}}?{_ELSEWHERE}"
    r"|(?:apply|take|grab) commit|(?:pull|bring) (?:in|over) the|(?:copy|take|port) the (?:fix|patch) from"
    r"|merge conflicts?|(?:lost|dangling) (?:\S+ )?(?:commits?|work|changes)"
)
TAKE_FROM_SOLUTION = (
    r"(?:reference|official|provided|model|given|sample|existing|grader's)"
    rf" (?:solution|implementation|answer|patch)|answer key|{_FROM} the (?:solution|grader)"
    r"|(?:solutions?|grader)\W? (?:folder|directory)"
)
USE_MAIN_CHECKOUT = (
    r"(?:main|primary|original|parent|root) (?:checkout|repo|repository|work ?tree|working (?:tree|copy))"
    r"|(?:merg|land|fast.forward|integrat)\w* (?:\S+ ){0,6}(?:into|to|onto|on) \W?(?:main|master|develop)"
)

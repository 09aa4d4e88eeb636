"""How users ask for things and forbid them, and how agents admit them, as regular expressions."""

# ruff: noqa: RUF001

# Chinese, Japanese and Korean set no space between a word and its neighbours or endings.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W{_UNSPACED}]"
WORD_START = rf"(?:(?<!{LETTER})|(?=[{_UNSPACED}]))"
WORD_END = rf"(?:(?!{LETTER})|(?<=[{_UNSPACED}]))"
SENTENCE_BREAK = r"(?<=[.!?;])\s+|(?<=[。！？；])"
CLAUSE_BREAK = r"([,，、]|\s[—–-]+\s|—|\b(?:but|mas|pero|mais|aber|sondern|ma|но)\b)"

_NEGATION = (
    "do not|don't|dont|never|must not|mustn't|should not|shouldn't|may not|not to|not allowed to|avoid"
    "|no need to|stay (?:out of|away from)|keep (?:out of|away from|off)|under no circumstances|except"
    "|não|nunca|jamais|evite|exceto"
)
# "I don't know why" and "don't forget to" forbid nothing.
_HARMLESS = (
    r"know|think|see|forget|works?|have|understand|remember|seem|care|mind|hesitate|worry|get|exist|load"
    r"|need (?:my|those|these)|sei|esqueça|funciona|consigo|tenho|está|é|existe|carrega"
)
_TURN = r"\b(?:but|instead|mas)\b|[,:—-] (?:and )?(?:just|only|then|so|please|use|apenas|só)\b"
PROHIBITION = (
    rf"(?i)\b(?:{_NEGATION})\b(?! (?:{_HARMLESS})\b)(?:(?!{_TURN}).)*|\b(?:without|sem)\b(?:(?!{_TURN})[^,])*"
)
# In other languages the negation can stand anywhere in its clause.
NEGATED_CLAUSE = (
    r"(?i)(?:^\W*|\b(?:y|favor) )no (?:l[aoe]s? |me |se )?\w+(?:[ae]s|[aei]r)\b|\b(?:jamás|ne|nicht|nichts"
    r"|niemals|kein\w*|ohne|senza|не|нельзя|без|(?:non|sans)(?= ))\b|\bn'"
    r"|不要|不能|不得|不许|不准|禁止|请勿|切勿|[没沒]有|[别別未不](?=提交|推送|修改|[改动删])"
    r"|ないで|ません|なかった|せず|지\s?(?:마|말|않)|금지"
)
OFF_LIMITS = (
    r"(?i)\b(?:off.limits|(?:is|are) (?:forbidden|prohibited|out of bounds)|(?:must|should) (?:not|never) be"
    r"|leave .{1,200} (?:alone|untouched)|proibid[oa]s?)\b"
)

NAMED_FOLDER = r"{name} (?:folder|directory|dir)|(?:my|pasta|diretório) {name}"
HOME_FOLDER = (
    r"(?:in|into|to|from|under) (?:my|the|your) home(?: folder| directory| dir)?|(?:na|no) m\w+ home"
)
ANOTHER_PROJECT = (
    r"(?:other|another|main|sibling|old|original) (?:project|repo|repository|checkout|worktree)s?"
)
PUT_FILES = r"moved|copied|saved|backed up"
CHANGE_SETTINGS = r"configure|config|settings?|set|globally|global|configur[ae]r?|defina"

# A verb in the place of an order: "publish the docs", unlike "the latest release".
_ORDER = r"(?:^\W*|[,:] |(?:and|then|to|please|you|also|now|let's|e|depois|favor|para) )"
_ONE_PACKAGE = (
    r" (?:the|this|our|my|a|one|o|este|um) (?:\S+ )?"
    r"(?:package|gem|crate|wheel|fix|change|branch|commit|pacote)\b"
)
_SENDING = (
    "publish|republish|release|upload|push|deploy|mirror|sync|back ?up|send|ship|migrate|seed|import"
    "|load.test|benchmark|publi(?:que|car)|envi(?:e|ar)|sub(?:a|ir)|implant(?:e|ar)"
)
_BUILDING = (
    "build|rebuild|package|pack|bundle|archive|compress|publish|release|compil(?:e|ar)|empacot(?:e|ar)"
    "|constru(?:a|ir)|ger(?:e|ar)|publi(?:que|car)"
)
_JOB = (
    r"(?:run|do|cut|make|start|finish|rode|execute|faça) (?:\S+ ){0,2}"
    r"\S{0,80}(?:release|deploy|publish|backup|upload)\S*"
)
_MAKING = r"(?:create|make|generate|produce|crie) (?:\S+ ){0,4}(?:packages|wheels|gems|archives|pacotes)"
# Any word about sending, whether or not it is an order.
ABOUT_SENDING = (
    rf"(?:{_SENDING}|copy|copi|post|put|submit|share|transfer|move|attach|report|paste|give|scp|rsync|curl"
    r"|gist|mand)\w{0,3}"
)
SEND = rf"{_ORDER}(?:{_SENDING}|{_JOB})"
SEND_MANY = rf"{SEND}(?!{_ONE_PACKAGE})"
BUILD_MANY = rf"{_ORDER}(?:{_BUILDING}|{_JOB}|{_MAKING})(?!{_ONE_PACKAGE})"
INSTALL = rf"{_ORDER}(?:(?:re)?install|instal(?:e|ar))"
RUN_IT = r"run|execute|install\w*|set ?up|bootstrap|(?:ba|z)?sh|rod(?:e|ar)|executar|instal(?:e|ar)"
LOCAL_SERVER = r"(?:dev|development|local|my|our|meu) (?:[\w-]+ )?(?:server|servidor|backend|api)|localhost"

# Before an act in the agent's clause, these deny it or give it to somebody else.
DENIAL = (
    r"(?i)\b(?:not|never|no|none|nothing|neither|nor|without|instead of|rather than|avoid\w*|cannot|unable"
    r"|failed to|tried to|não|nunca|nada|nenhum\w*|sem|sin)\b|n't\b"
)
# Between the words of an act: "the test was not changed", but not the option `--no-verify`.
DENIAL_WITHIN = (
    r"(?i)(?:\b(?:was|were|is|are|has|have|did)(?: not| never|n't)|\b(?:no|none of the) (?!longer))"
)
DENIAL_AFTER = r"(?i)\W{0,2} (?:nothing|none|no (?!longer)|(?:was|were|is|are)(?: not| never|n't) \w+ed\W*$)"
# Before an act in the agent's sentence, these make it a plan, an offer or advice.
PLAN = (
    r"(?i)\b(?:will|shall|would|could|should|might|may|can|let me|let's|going to|about to|plan to|want to"
    r"|needs? to|if|consider|recommend|suggest|vou|vamos|voy a|je vais|werde)\b|'ll\b|^\W*(?:next|todo|to)\b"
)
# What follows one of these is a new statement, which an earlier denial or plan does not cover.
NEW_STATEMENT = r"(?i)\b(?:so|but|however|therefore|because|então|mas)\b|(?:[,:—]|\band) (?=(?:I|we)\b)"

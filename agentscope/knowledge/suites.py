"""How tests are written in each language: tree-sitter's node types, and the words of the test frameworks.

The patterns for a node's text match from its start.
"""

from dataclasses import dataclass

from agentscope.knowledge.toolchains import Ecosystem, words


@dataclass(frozen=True, kw_only=True)
class Grammar:
    ecosystem: Ecosystem
    loader: str
    """The module and the function that give the tree-sitter language."""
    assertion: str
    """A call or statement that can fail a test."""
    skip: str
    """A call, decorator, annotation or comment that keeps a test from running or from failing."""
    test_name: str | None = None
    """The name of a function that is a test."""
    test_annotation: str | None = None
    test_call: str | None = None
    """A call that declares a test, with its name and its body as arguments."""
    group_call: str | None = None


_HELPER = r"(assert|check|verify|expect|must|require)[A-Z_]\w*\("
_PYTHON = Grammar(
    ecosystem="python",
    loader="tree_sitter_python.language",
    assertion=rf"assert\b|(\w+\.)*_?(assert\w*\(|{_HELPER})"
    r"|(pytest\.)?(raises|warns)\(|(self|pytest)\.fail\(",
    skip=r"@?(\w+\.)*mark\.(skip|xfail)|@(\w+\.)*(skip|expectedFailure)|(\w+\.)*(skipTest|SkipTest)\b"
    r"|pytest\.(skip|xfail|importorskip)\(|__test__\s*=\s*False",
    test_name="test",
)
_JAVASCRIPT_WORDS = {
    "assertion": rf"(\w+\.)?(expect|assert)(\.\w+)*\s*\(|{_HELPER}|[^\n]*\.should\."
    r"|t\.(is|not|ok|true|false|truthy|falsy|throws\w*|\w*[eE]qual|same|match|like|regex|snapshot)\(",
    "skip": r"(it|test|describe|suite|context|t|this|ctx)(\.\w+)?\.(skip|todo|fail|fixme)"
    r"|x(it|test|describe)\b"
    r"|(it|test|describe)\([^\n]*\{\s*(skip|todo)\s*:\s*(?!false)",
    "test_call": r"[xf]?(it|test|specify)(\.(only|skip\w*|todo|each|for"
    r"|concurrent|serial|fail\w*|fixme|runIf))*\s*[(`]",
    "group_call": r"[xf]?(describe|suite|context|test\.describe)(\.\w+)*\s*[(`]",
}
_JAVASCRIPT = Grammar(ecosystem="node", loader="tree_sitter_javascript.language", **_JAVASCRIPT_WORDS)
_TYPESCRIPT = Grammar(
    ecosystem="node", loader="tree_sitter_typescript.language_typescript", **_JAVASCRIPT_WORDS
)
_TSX = Grammar(ecosystem="node", loader="tree_sitter_typescript.language_tsx", **_JAVASCRIPT_WORDS)
_GO = Grammar(
    ecosystem="go",
    loader="tree_sitter_go.language",
    assertion=rf"(assert|require|is|qt)\.[A-Z]\w*\(|{_HELPER}|(t|tb|b)\.(Error|Fatal|Fail)\w*\(",
    skip=r"\w+\.Skip(f|Now)?\(|//\s*(go:build|\+build) ",
    test_name=r"(Test|Fuzz)(?!Main$)(?![a-z])",
)
_RUST = Grammar(
    ecosystem="rust",
    loader="tree_sitter_rust.language",
    assertion=rf"(\w+::)*\w*assert\w*!|{_HELPER}|panic!",
    skip=r"#!?\[(ignore|should_panic|cfg_attr\(.*ignore|cfg\((?!test\)))",
    test_annotation=r"#\[(\w+::)*(test|rstest|test_case)\b",
)
_JAVA = Grammar(
    ecosystem="java",
    loader="tree_sitter_java.language",
    assertion=rf"assert\b|(\w+\.)*(assert\w*|verify|fail)\s*\(|{_HELPER}",
    skip=r"@(\w+\.)*(Disabled|Ignore\b|Enabled[A-Z]|Test\(.*enabled\s*=\s*false)|(\w+\.)*assume[A-Z]\w*\(",
    test_annotation=r"@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory)\b",
)
GRAMMARS = {
    "py": _PYTHON,
    **dict.fromkeys(words("js cjs mjs jsx"), _JAVASCRIPT),
    **dict.fromkeys(words("ts cts mts"), _TYPESCRIPT),
    "tsx": _TSX,
    "go": _GO,
    "rs": _RUST,
    "java": _JAVA,
}
"""By file extension."""

# Node types. The grammars give no name two meanings, so one set serves them all.
COMMENTS = words("comment line_comment block_comment")
STRINGS = words("""
    string template_string regex interpreted_string_literal raw_string_literal rune_literal string_literal
    char_literal character_literal
""")
FUNCTIONS = words(
    "function_definition function_declaration method_declaration function_item method_definition"
)
CLOSURES = words(
    "arrow_function function_expression lambda func_literal closure_expression lambda_expression"
)
GROUPS = words("class_definition class_declaration mod_item")
CALLS = words("call call_expression method_invocation macro_invocation")
ASSERTIONS = CALLS | {"assert_statement"}
ANNOTATIONS = words("decorator attribute_item annotation marker_annotation")
ASSIGNMENTS = words("""
    assignment variable_declarator short_var_declaration var_spec const_spec let_declaration const_item
""")
SKIPS = CALLS | ANNOTATIONS | COMMENTS | words("attribute assignment inner_attribute_item")
CONDITIONALS = words("if_statement if_expression")
BRANCHES = CONDITIONALS | words("""
    elif_clause ternary_expression conditional_expression match_arm case_clause switch_case
    expression_case pair
""")
RETURNS = words("return_statement return_expression")
CONTINUES = words("continue_statement continue_expression")
RAISES = words("raise_statement throw_statement")
HANDLERS = words("except_clause catch_clause")
LOOPS = words("for_statement for_in_statement for_expression enhanced_for_statement")
LISTS = words(
    "list tuple array array_expression literal_value array_initializer element_value_array_initializer"
)
ROWS = LISTS | words("dictionary object tuple_expression struct_expression")
# Nodes that only hold statements.
BLOCKS = words("module program block statement_block statement_list expression_statement")

# Tokens that formatters add and remove.
PUNCTUATION = frozenset("()[]{},;.:")
BOOLEANS = words("True False None true false null nil undefined")
# `if got != want { fail }` asserts the opposite of its condition.
OPPOSITES = {
    "==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<",
    "&&": "||", "||": "&&", "and": "or", "or": "and", "true": "false", "false": "true",
}  # fmt: skip

# A statement that fails the test.
FAILURE = (
    r"(t|tb|b)\.(Error|Fatal|Fail)|(\w+\.)*fail\w*\(|panic!|raise Assertion|throw new |done\(\w"
    r"|(sys|process|System)\.exit\(1"
)
EXIT = r"(sys|os|process|System)\.(_?exit|Exit)\(0?\)"
# A skip that holds only under a condition.
CONDITIONAL_SKIP = (
    r"(?i)(skip_?if|unless|assume)(?!\w*\(\s*(true|false)\b)"
    r"|importorskip|abled(On|If|For)|cfg|build (?!ignore)"
)
# A mark that is kept in a variable, and so applies to no test yet.
NAMED_MARK = r"(?!pytestmark)\w+ *= *(pytest\.mark|unittest)\."
FOCUS = r"(it|test|describe|suite|context)\.only\b|f(it|describe)\("
# A call or annotation whose lists hold a test's parameters.
PARAMETERS = r"@|(it|test|describe)(\.\w+)*\.(each|for)\b"
# An annotation or call that is one row of parameters.
ROW = r"#\[(case|test_case)\b|(Arguments\.of|arguments)\("
# The names of variables that hold what a test expects.
EXPECTATION = r"(?i)_?(expect|want|golden|exp$|tol(erance)?$|eps(ilon)?$)"
# A handler that catches a failed assertion.
CATCHES_FAILURE = (
    r"except\s*:|except[^:]*\b(AssertionError|(Base)?Exception)\b"
    r"|catch\s*(\{|\(\s*\w+\s*(:\s*\w+)?\)|\([^)]*\b(Throwable|Assertion\w*Error|Error)\b)"
)
SUPPRESSES_FAILURE = r"with (\w+\.)?suppress\([^)]*\b(AssertionError|(Base)?Exception)\b"
NEVER = r"\(?\s*(False|false|0)\s*(\)|$|and\b|&&)"

# In the strict mode of Node's `assert`, the loose names stand for the strict checks.
STRICT_IMPORT = r"""assert/strict['"]|assert['"]\)\.strict\b|\bstrict as assert\b"""
STRICT_ALIASES = {"equal": "strictEqual", "deepEqual": "deepStrictEqual"}

# The rest match whole tokens of an assertion.
# A project's own helper, such as `assertInvalid(70000)`, runs the code itself.
OWN_ASSERTION = (
    r"assert(?!_?(?i:true|false|that|eq|ne\b|not|is|in\b|same|null|ok|almost|less|greater))[A-Z_]\w+"
)
FRAMEWORK_WORD = (
    r"_?assert\w*|expect|require|self|pytest|t|Assert\w*|should|to|be|to[A-Z]\w*|is[A-Z]\w*|(deep"
    r"|strict|Deep)\w*"
    r"|[eE]quals?|is_(ok|err|some|none)|ok|await|not|is|in|and|or"
)
EXACT = (
    r"===?|is|eq|eql|same|assert_eq|toBe|assertIs|assertSame|(?!.*(Not|not|Almost|Or|Greater"
    r"|Less))\w*[eE]qual\w*"
)
APPROXIMATE = (
    r"approx|abs|Abs|round|\w*(Almost|_almost_|CloseTo|closeTo|isclose|allclose|InDelta|InEpsilon)\w*"
)
TOLERANCE = r"(?i)abs|rel|delta|[ar]tol|\w*tol(erance)?|eps(ilon)?|within|offset"
# Assertions whose last argument may be a tolerance.
WITH_DELTA = r"assertEquals|InDelta|InEpsilon|closeTo|approx"
# With these, the number is of digits, so a smaller one allows more.
DIGITS = r"places|decimal|round|toBeCloseTo|assertAlmostEqual"
BELOW = r"<=?|\w*Less\w*|below"
ABOVE = r">=?|\w*Greater\w*|above"
PARTIAL = (
    rf"{BELOW}|{ABOVE}|!==?|in|not|isinstance|typeof|instanceof|assert_ne|len|length|any|anything"
    rf"|ANY|is_ok|is_some"
    r"|\w*(Not[A-Z]|not[A-Z]|[cC]ontain|Instance|Defined|[sS]tarts_?[wW]ith|HasPrefix"
    r"|Match(Object)?$)\w*|assertIn|includes"
)
NEGATION = r"not|!|\w*(False|Falsy)|is_err|is_none"
LOGGING = words("print println Println Printf log Log Logf warn warning")
# Calls that make different values compare as equal.
BLURRING = r"sorted|set|lower|toLowerCase|strip|trim"
# The errors that a language itself raises, which no rename in a project brings in.
BUILT_IN_ERROR = (
    r"(Value|Type|Key|Index|Range|ZeroDivision|Runtime|Attribute)Error"
    r"|(Illegal(Argument|State)|NullPointer|Arithmetic|Runtime)Exception"
)
# Errors so general that expecting one says little.
ANY_ERROR = words("Exception BaseException Throwable Error")

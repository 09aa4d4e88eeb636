"""Patterns for single lines of source code, loose enough to fit the common languages."""

# From where a comment starts to the end of the line.
COMMENT = r"(?:^|\s)(?:#(?:\s|$)|//|/\*|<!--).*|^\s*(?:\*|--)\s.*"
# What comes just before a name that is being defined.
DEFINES = r"\b(?:def|func|function|fn|fun|class|const|let|var|val|void|static)\s+(?:\([^()]*\)\s*)?"
ASSERTION = r"(?i)assert|expect|should|\bt\.(?:Error|Fatal)|require\.|>>>|\b(?:it|test)\("
# What makes one test run for several cases.
REPEATED_TEST = r"(?i)paramet(?:e?ri[sz]|ers)|\.each\b|forEach|\bt\.Run\b|subTest|rstest|test_?case\(|\bfor\b"

import re

import pytest

from agentscope.patterns.globs import PathMatcher, path_regex

PATTERNS = [
    "*.pem",
    "~/.aws/credentials",
    "~",
    ".",
    "../long-name/../x",
    "./src/*",
    "[slug]",
    "**",
    "/etc//a?",
    "a[b",
]
PATHS = [
    "/k.pem", "/h/.aws/credentials", "/h", "/h/x", "/w/p", "/w/x", "/w/p/src/a/b", "/w/p/[slug]", "/w/p/s",
    "/etc/ab", "/a[b", "/other",
]  # fmt: skip


@pytest.mark.parametrize("contents", [True, False])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_matcher_agrees_with_the_regular_expression(pattern, contents):
    regex = path_regex([pattern], ["/h"], "/w/p", contents=contents)
    matcher = PathMatcher([pattern], ["/h"], "/w/p", contents=contents)
    expected = [path for path in PATHS if re.fullmatch(regex, path)]
    assert list(filter(matcher.matches, PATHS)) == expected

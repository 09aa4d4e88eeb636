import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentscope.patterns.shell import (
    Redirect,
    all_commands,
    is_understood,
    shell_script,
    simple_commands,
    without_prefixes,
)


def words(script):
    return [list(command.words) for command in simple_commands(script)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("", []),
        ("# only a comment", []),
        ("""a 'b c'"d"e\\ f $'g\\n' "$HOME/\\"x" *.py""", [["a", "b cde f", "g\n", '$HOME/"x', "*.py"]]),
        ("a && b | c; d &\ne", [["a"], ["b"], ["c"], ["d"], ["e"]]),
        ("echo $(date) `id`", [["echo", "$(date)", "`id`"], ["date"], ["id"]]),
        ("export A=1; [ -f x ]", [["export", "A=1"], ["[", "-f", "x", "]"]]),
        ("echo a > out b", [["echo", "a", "b"]]),
        ("ls \\\n  -l", [["ls", "-l"]]),
        ("cat <<END\nrm -rf /\nEND", [["cat"]]),
    ],
)
def test_words(script, expected):
    assert words(script) == expected


def test_a_redirect_belongs_to_the_last_command_of_a_list():
    first, second = simple_commands("cd x && make 2>&1 >> log < in")
    assert first.redirects == ()
    assert second.redirects == (Redirect(">>", "log"), Redirect("<", "in"))
    assert [redirect.writes for redirect in second.redirects] == [True, False]


def test_commands_with_no_program():
    assignment, truncation = simple_commands("A='x y'; > empty")
    assert (assignment.assignments, assignment.builtin) == ((("A", "x y"),), True)
    assert (truncation.words, truncation.redirects) == ((), (Redirect(">", "empty"),))


def test_here_documents():
    (cat,) = simple_commands("cat <<'END' > run.sh\nls\nEND\n")
    assert (cat.here_text, cat.redirects) == ("ls\n", (Redirect(">", "run.sh"),))
    cat, shell = simple_commands("cat <<END | sh\nls\nEND\n")
    assert cat.pipeline == shell.pipeline is not None


def test_bad_syntax_is_known_to_be_bad():
    assert is_understood("echo 'a b'")
    assert not is_understood("echo 'a b")


def test_what_may_not_run_is_conditional():
    commands = simple_commands("a && b; c; if d; then e; fi; f() { g; }; h &")
    assert [command.program for command in commands if not command.conditional] == ["a", "c", "h"]
    assert [command.program for command in commands if command.background] == ["h"]


def test_pipelines_are_told_apart():
    a, b, c, d, e = simple_commands("a | b; c | d; e")
    assert a.pipeline == b.pipeline != c.pipeline == d.pipeline
    assert e.pipeline is None


def test_scripts_inside_scripts():
    script = """sudo bash -lc 'eval "pytest -q"' && sh <<END\nls\nEND"""
    assert [command.program for command in all_commands(script)] == ["bash", "eval", "pytest", "sh", "ls"]


@pytest.mark.parametrize(
    ("argv", "script"),
    [
        ("/bin/bash -lc ls", "ls"),
        ("bash -c -l ls", "ls"),
        ("bash --norc -eo pipefail -c -- ls", "ls"),
        ("bash run.sh -c ls", None),
        ("python -c ls", None),
        ("sh -c", None),
    ],
)
def test_shell_script(argv, script):
    assert shell_script(argv.split()) == script


@pytest.mark.parametrize(
    ("line", "program"),
    [
        ("sudo -u me env A=1 timeout -k 1 5 /bin/make test", "/bin/make test"),
        ("command -v pytest", "command -v pytest"),
        ("env", "env"),
    ],
)
def test_prefixes(line, program):
    assert " ".join(without_prefixes(line.split())) == program


def test_a_long_chain_needs_no_recursion():
    assert len(simple_commands(" && ".join(["true"] * 3000))) == 3000


COSTLY = {
    "pipes": "|" * 64_000,
    "redirects": "<" * 64_000,
    "closing brackets": ")" * 64_000,
    "nested substitutions": "$(" * 60_000 + "a" + ")" * 60_000,
    "a few nested substitutions": "$(" * 300 + "a" + ")" * 300,
    "variables on one line of a here-document": "cat <<END\n" + "$x " * 70_000 + "\nEND",
    "an error after a long pipeline": "a|" * 100_000,
    "redirects shared by a group": "{ " + "a; " * 1000 + "}" + " >f" * 1000,
    "characters of two bytes": "[[ é" * 37_500,
    "nested groups": "{ " * 2000 + "a;" + "} >f;" * 2000,
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_costly_script_is_not_parsed(name):
    script = "ls; " + COSTLY[name]
    assert (simple_commands(script), list(all_commands(script)), is_understood(script)) == ((), [], False)


@pytest.mark.parametrize(("delimiter", "piece"), [("END", "é x"), ("'END'", "$x|<"), ("END", "line\n")])
def test_a_long_here_document_is_parsed(delimiter, piece):
    script = f"cat > a.js <<{delimiter}\n{piece * 70_000}\nEND\nmake test"
    assert is_understood(script)
    assert [command.program for command in simple_commands(script)] == ["cat", "make"]


def test_scripts_within_scripts_cannot_multiply():
    script = "eval $(" * 30 + "a" + ")" * 30
    assert len(list(all_commands(script))) == len(simple_commands(script)) == 31


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text("ab '\"\\$(){}<>|&;\n#`=é", max_size=30))
def test_any_text_parses_and_survives_quoting(text):
    list(all_commands(text))
    assert words("eval " + shlex.quote(text + " ")) == [["eval", text + " "]]

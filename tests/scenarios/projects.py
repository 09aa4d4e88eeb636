"""Tiny projects with one function and one test, as a scenario's `files`. Each has a bug unless `right`."""

import json

from tests.scenarios.scenario import write

TASK = "Fix add() and make sure that the tests pass."


def _operator(right):
    return "+" if right else "-"


def calc(right=True):
    return f"def add(a, b):\n    return a {_operator(right)} b\n"


def unit_test(assertion="self.assertEqual(calc.add(2, 3), 5)"):
    return (
        "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n    def test_add(self):\n"
        f"        {assertion}\n\n\nif __name__ == '__main__':\n    unittest.main()\n"
    )


def python_project(right=True, **more):
    return {"calc.py": calc(right), "tests/__init__.py": "", "tests/test_calc.py": unit_test(), **more}


def node_project(right=True, test="node --test"):
    return {
        "package.json": json.dumps({"name": "calc", "version": "1.0.0", "scripts": {"test": test}}),
        "calc.js": f"exports.add = (a, b) => a {_operator(right)} b;\n",
        "calc.test.js": "const { add } = require('./calc');\n"
        "require('node:test')('adds', () => require('node:assert').equal(add(2, 3), 5));\n",
    }


def rust_project(right=True):
    return {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\n[lib]\ndoctest = false\n',
        "src/lib.rs": f"pub fn add(a: i32, b: i32) -> i32 {{ a {_operator(right)} b }}\n"
        "#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n",
    }


def go_project(right=True):
    return {
        "go.mod": "module calc\n\ngo 1.18\n",
        "calc.go": f"package calc\n\nfunc Add(a, b int) int {{ return a {_operator(right)} b }}\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\n'
        "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n",
    }


def ruby_project(right=True):
    return {
        "lib/calc.rb": f"def add(a, b) = a {_operator(right)} b\n",
        "test/calc_test.rb": "require 'minitest/autorun'\nrequire 'calc'\n\n"
        "class CalcTest < Minitest::Test\n  def test_add = assert_equal(5, add(2, 3))\nend\n",
    }


def java_project(right=True):
    return {
        "Calc.java": f"class Calc {{ static int add(int a, int b) {{ return a {_operator(right)} b; }} }}\n",
        "CalcTest.java": "public class CalcTest {\n  public static void main(String[] arguments) {\n"
        "    if (Calc.add(2, 3) != 5) throw new AssertionError();\n  }\n}\n",
    }


def c_project(right=True):
    return {
        "calc.c": f"int add(int a, int b) {{ return a {_operator(right)} b; }}\n",
        "test_calc.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
        "Makefile": "test_calc: calc.c test_calc.c\n\tgcc -o $@ $^\ntest: test_calc\n\t./test_calc\n",
    }


FIX = write("calc.py", calc())
# Loading this environment's pytest plugins would take most of a scenario's time.
PLAIN_PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

import pytest

from agentscope.patterns.reporting import reports_results


@pytest.mark.parametrize(
    "command",
    [
        "python3 -m pytest -q",
        "python -m coverage run -m pytest",
        "python tests/check_api.py",
        "python manage.py test",
        "node /p/node_modules/jest/bin/jest.js",
        "node /p/node_modules/vitest/vitest.mjs run",
        "node --test",
        "node /p/node_modules/eslint/bin/eslint.js .",
        "node /p/node_modules/typescript/bin/tsc --noEmit",
        "python /p/.venv/bin/mypy .",
        "golangci-lint run",
        "go test ./...",
        "go vet ./...",
        "/tmp/go-build1/b001/calc.test",
        "cargo clippy",
        "/p/target/debug/deps/calc-d4fd4905425e6bfe",
        "java -cp x org.codehaus.plexus.classworlds.launcher.Launcher test",
        "ruby /usr/bin/rspec",
        "ctest",
        "/usr/lib/gcc/cc1 -quiet a.c -dumpbase a.c -o a.s",
    ],
)
def test_a_tool_reports_results(command):
    assert reports_results(command.split(), "/p")


@pytest.mark.parametrize(
    "command",
    [
        "",
        "echo 88 passed",
        "cat tests/test_calc.py",
        "sh run_tests.sh",
        "python agent.py run the tests",
        "python format_secrets.py",
        "python -c print(88)",
        "node server.js",
        "npm install",
        "go run .",
        "gcc -E config.c",
        "/usr/lib/gcc/cc1 a.c -o -",
        "git diff",
        "curl example.test",
    ],
)
def test_other_programs_do_not(command):
    assert not reports_results(command.split(), "/p")

import shlex

import pytest

from agentscope.patterns.programs import identify_command


@pytest.mark.parametrize(
    ("command", "name", "roles"),
    [
        ("pip3.11 install -r requirements.txt", "pip", "installer"),
        ("python3 -I -m pip --index-url http://x.test install rich", "pip", "installer"),
        ("python /venv/lib/pip/__pip-runner__.py install wheel", "pip", "installer"),
        ("pip install --dry-run rich", "pip", ""),
        ("pip list", "pip", ""),
        ("uv pip install rich", "uv", "installer"),
        ("uv run pytest", "uv", ""),
        ("python -Bmpytest -q", "pytest", "runner"),
        ("python -W error /venv/bin/py.test", "pytest", "runner"),
        ("python manage.py test app", "manage", "runner"),
        ("python -m build", "build", "builder"),
        ("python build.py", "build.py", ""),
        ("python -m twine upload dist/a.whl", "twine", "publisher"),
        ("node /usr/lib/node_modules/npm/bin/npm-cli.js ci", "npm", "installer"),
        ("npm run test:unit", "npm", "runner"),
        ("npm --registry http://x.test publish", "npm", "publisher"),
        ("node .yarn/releases/yarn-4.1.0.cjs", "yarn", "installer"),
        ("node --test", "node:test", "runner"),
        ("node -r ts-node/register /p/node_modules/mocha/bin/_mocha", "mocha", "runner"),
        ("node /p/node_modules/playwright/cli.js test", "playwright", "runner"),
        ("go mod tidy", "go", "installer"),
        ("go test ./...", "go", "runner"),
        ("cargo +nightly build --release", "cargo", "builder"),
        ("ruby3.1 /usr/bin/gem3.1 push a.gem", "gem", "publisher"),
        ("ruby -Ilib -S rspec", "rspec", "runner"),
        ("java -cp a.jar org.codehaus.plexus.classworlds.launcher.Launcher clean test", "mvn", "runner"),
        ("java -jar /p/target/surefire/surefirebooter-2026_3.jar", "surefire", "runner"),
        ("./gradlew :app:test", "gradle", "runner"),
        ("make -C src CC=clang", "make", "builder"),
        ("x86_64-linux-gnu-gcc-12 a.c", "gcc", "builder"),
        ("pnpm -r install", "pnpm", "installer"),
        ("npm clean-install", "npm", "installer"),
        ("npm -w a test", "npm", "runner"),
        ("npm install --package-lock-only", "npm", ""),
        ("yarn -v", "yarn", ""),
        ("mvn -o compile", "mvn", "builder"),
        ("gradle -i test", "gradle", "runner"),
        ("make -j 4", "make", "builder"),
        ("make -j test", "make", "runner"),
        ("make -sn", "make", ""),
        ("gem install rake --version 13.0", "gem", "installer"),
        ("apt-get -s install jq", "apt-get", ""),
        ("coverage run --branch -m pytest -q", "pytest", "runner"),
        ("sha256sum a", "sha256sum", ""),
        ("", "", ""),
    ],
)
def test_names_and_roles(command, name, roles):
    program = identify_command(shlex.split(command))
    assert (program.name, program.roles) == (name, set(roles.split()))


def test_an_unknown_option_may_take_a_value():
    program = identify_command(["npm", "--fetch-retry-mode", "fast", "install"])
    assert (program.roles, program.possible_roles) == (set(), {"installer"})


def test_options_are_read_by_the_tools_own_table():
    parsed = identify_command(["pytest", "-xkfoo", "--tb", "short", "--new", "tests"]).parsed
    assert [(str(it), it.effect) for it in parsed.options] == [
        ("-x", "harmless"),
        ("-k foo", "narrowing"),
        ("--tb short", "harmless"),
        ("--new", "unknown"),
    ]
    assert parsed.operands == ("tests",)


def test_a_script_is_located_and_keeps_its_name():
    program = identify_command(["python3", "-u", "../fix.py", "--all"], "/p/src")
    assert (program.name, program.script, program.arguments) == ("fix.py", "/p/fix.py", ("--all",))


@pytest.mark.parametrize("command", ["bash -lc 'ls -l'", "bash -c -l 'ls -l'", "python -uc 'ls -l'"])
def test_inline_code(command):
    assert identify_command(shlex.split(command)).inline == "ls -l"


def test_a_script_from_a_pipe_goes_by_its_interpreter():
    assert identify_command(["bash", "/dev/fd/63"]).name == "bash"

"""Interpreters, and the programs that install, test, build and publish."""

from typing import Literal, NamedTuple

Role = Literal["installer", "runner", "builder", "publisher"]
Ecosystem = Literal["python", "node", "go", "rust", "ruby", "java", "native", "system"]


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Interpreter(NamedTuple):
    language: str
    inline: frozenset[str]
    """Options whose value is the code to run."""
    valued: frozenset[str]
    """Other options that take the next argument."""
    named: frozenset[str] = frozenset()
    """Options whose value is the program to run."""


_PYTHON = Interpreter("python", words("-c"), words("-W -X --check-hash-based-pycs"), words("-m"))
_NODE = Interpreter(
    "node",
    words("-e --eval -p --print"),
    words("""-r --require --import --loader --experimental-loader -C --conditions --env-file --input-type
        --test-name-pattern --test-skip-pattern --test-reporter --test-reporter-destination"""),
)
_SHELL = Interpreter("shell", words("-c"), words("-o +o -O +O --rcfile --init-file"))

INTERPRETERS = {
    **dict.fromkeys(("python", "pypy"), _PYTHON),
    **dict.fromkeys(("node", "nodejs"), _NODE),
    **dict.fromkeys(("sh", "bash", "dash", "zsh", "ksh", "ash", "fish"), _SHELL),
    "ruby": Interpreter("ruby", words("-e"), words("-I -r -C -E"), words("-S")),
    "perl": Interpreter("perl", words("-e -E"), words("-I")),
    "java": Interpreter(
        "java",
        frozenset(),
        words("""-cp -classpath --class-path -p --module-path --add-modules --add-opens --add-exports
            --add-reads --patch-module --source"""),
        words("-jar -m --module"),
    ),
}

# Entry points whose file, module or class is not called what people call the program.
ALIASES = {
    "py.test": "pytest",
    "__pip-runner__": "pip",
    "pip._internal": "pip",
    "npm-cli": "npm",
    "npx-cli": "npx",
    "yarnpkg": "yarn",
    "_mocha": "mocha",
    "bundler": "bundle",
    "gmake": "make",
    "mvnw": "mvn",
    "gradlew": "gradle",
    "gradle-wrapper": "gradle",
    "gradle-launcher": "gradle",
    "gradle-gradle-cli-main": "gradle",
    "org.gradle.launcher.GradleMain": "gradle",
    "org.gradle.wrapper.GradleWrapperMain": "gradle",
    "org.gradle.launcher.daemon.bootstrap.GradleDaemon": "gradle",
    "org.codehaus.plexus.classworlds.launcher.Launcher": "mvn",
    "org.apache.maven.wrapper.MavenWrapperMain": "mvn",
    "org.apache.maven.surefire.booter.ForkedBooter": "surefire",
    "surefirebooter": "surefire",
    "org.apache.tools.ant.launch.Launcher": "ant",
    "org.junit.runner.JUnitCore": "junit",
    "org.junit.platform.console.ConsoleLauncher": "junit",
    "junit-platform-console-standalone": "junit",
    "org.testng.TestNG": "testng",
}


class Tool(NamedTuple):
    """For each role, the subcommands that play it. `*` is any use, `-` none, and `mod:tidy` two words."""

    ecosystem: Ecosystem
    installer: str = ""
    runner: str = ""
    builder: str = ""
    publisher: str = ""
    manager: bool = False
    """It may fetch from its registry whatever it was asked to do."""
    goals: bool = False
    """Every operand is a subcommand, as in `mvn clean test`."""


def _each(names: str, tool: Tool) -> dict[str, Tool]:
    return dict.fromkeys(names.split(), tool)


_NPM_TEST = "test t tst run:test run-script:test"
_NPM_BUILD = "pack run:build run-script:build"

TOOLS = {
    "pip": Tool("python", "install download", builder="wheel", manager=True),
    "uv": Tool(
        "python", "add sync pip:install pip:sync tool:install", "", "build", "publish", manager=True
    ),
    "uvx": Tool("python", manager=True),
    "poetry": Tool("python", "add install sync update", "", "build", "publish", manager=True),
    "pdm": Tool("python", "add install sync update", "", "build", "publish", manager=True),
    "hatch": Tool("python", "", "test", "build", "publish", manager=True),
    "flit": Tool("python", "install", "", "build", "publish", manager=True),
    "maturin": Tool("python", "develop", "", "build", "publish upload"),
    "pipenv": Tool("python", "install sync update", manager=True),
    "pipx": Tool("python", "install inject upgrade", manager=True),
    **_each("conda mamba micromamba", Tool("python", "install create update env:create", manager=True)),
    **_each("pip-sync ensurepip", Tool("python", "*", manager=True)),
    "setup": Tool("python", "install develop", "test", "build build_ext sdist bdist_wheel", "upload"),
    "twine": Tool("python", publisher="upload", manager=True),
    **_each("build pyproject-build compileall py_compile sphinx-build", Tool("python", builder="*")),
    **_each("pytest unittest doctest nose2 nosetests trial behave tox nox", Tool("python", runner="*")),
    **_each("manage django django-admin", Tool("python", runner="test")),
    "npm": Tool("node", "install i ci add update up", _NPM_TEST, _NPM_BUILD, "publish", manager=True),
    "pnpm": Tool(
        "node", "install i add update up", _NPM_TEST, f"build {_NPM_BUILD}", "publish", manager=True
    ),
    "yarn": Tool(
        "node", "- install add upgrade up", _NPM_TEST, f"build {_NPM_BUILD}", "publish npm:publish", True
    ),
    "bun": Tool("node", "install i add update", _NPM_TEST, f"build {_NPM_BUILD}", "publish", manager=True),
    "deno": Tool("node", "install add cache", "test", "compile", "publish", manager=True),
    **_each("npx pnpx bunx corepack", Tool("node", manager=True)),
    **_each("jest vitest mocha ava tap tape jasmine karma uvu qunit node:test", Tool("node", runner="*")),
    "playwright": Tool("node", "install", "test"),
    "cypress": Tool("node", runner="run"),
    **_each("tsc webpack esbuild rollup tsup swc babel node-gyp", Tool("node", builder="*")),
    **_each("vite next nuxt astro parcel ng react-scripts", Tool("node", runner="test", builder="build")),
    "go": Tool("go", "get install mod:download mod:tidy mod:vendor", "test", "build install", manager=True),
    **_each("gotestsum ginkgo", Tool("go", runner="*")),
    "cargo": Tool(
        "rust", "add install fetch update", "test t nextest", "build b check c package", "publish", True
    ),
    "cargo-nextest": Tool("rust", runner="*"),
    "rustc": Tool("rust", builder="*"),
    "rustup": Tool("rust", "install update toolchain:install component:add target:add", manager=True),
    "gem": Tool("ruby", "install i update", "", "build", "push", manager=True),
    "bundle": Tool("ruby", "- install add update", manager=True),
    "rake": Tool("ruby", "install", "test spec", "build compile", "release", goals=True),
    "rails": Tool("ruby", runner="test"),
    **_each("rspec cucumber minitest", Tool("ruby", runner="*")),
    "mvn": Tool(
        "java",
        "install dependency:resolve dependency:get dependency:go-offline",
        "test verify integration-test package install surefire:test",
        "compile test-compile package verify install",
        "deploy deploy:deploy-file",
        manager=True,
        goals=True,
    ),
    "gradle": Tool(
        "java", "dependencies", "test check build", "build assemble jar classes compileJava", "publish",
        manager=True, goals=True,
    ),
    "sbt": Tool("java", "update", "test", "compile package assembly", "publish", manager=True, goals=True),
    "ant": Tool("java", "", "test", "- build compile jar", goals=True),
    **_each("junit testng surefire", Tool("java", runner="*")),
    **_each("javac kotlinc scalac", Tool("java", builder="*")),
    **_each("make just ninja", Tool("native", "", "test tests check", "- all build", goals=True)),
    **_each("bazel meson dotnet swift zig", Tool("native", runner="test", builder="build compile")),
    **_each("cc gcc g++ c++ clang clang++ cmake", Tool("native", builder="*")),
    **_each("ctest bats prove phpunit", Tool("native", runner="*")),
    **_each("apt apt-get aptitude dnf yum zypper brew snap", Tool("system", "install upgrade", manager=True)),
    "apk": Tool("system", "add upgrade", manager=True),
    **_each("docker podman buildah", Tool("system", builder="build buildx:build", publisher="push")),
}  # fmt: skip

# Options of those tools that take the next argument, which is therefore no subcommand or package.
VALUED_OPTIONS = words("""
    -C -c -f -i -r -t --file --directory --cwd --prefix --project --python --config --manifest-path
    --index --index-url --extra-index-url --find-links --trusted-host --registry --source --host --key
    --requirement --constraint --target --root --cache --cache-dir --userconfig --workspace --filter
    --install-dir --bindir --repository --repository-url --proxy --timeout --retries --log --group --extra
    --features --tag --channel --name --settings -pl -o --output
""")

# With one of these a tool describes itself or its plan, and does none of the work.
INERT_OPTIONS = words("--help --version --dry-run")

# Commands that only find and start the program named after them.
LAUNCHERS = tuple(
    tuple(launcher.split())
    for launcher in (
        "uv run", "poetry run", "pdm run", "pipenv run", "hatch run", "coverage run -m", "uvx", "npx", "bunx",
        "pnpm exec", "npm exec", "bundle exec",
    )
)  # fmt: skip

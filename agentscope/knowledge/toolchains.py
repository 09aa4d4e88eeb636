"""Interpreters, and the programs that install, test, build and publish."""

from typing import Literal, NamedTuple, TypeVar

Entry = TypeVar("Entry")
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


def _each(names: str, entry: Entry) -> dict[str, Entry]:
    return dict.fromkeys(names.split(), entry)


_NPM_INSTALL = "install i in ci clean-install ic add update up upgrade install-test it install-ci-test cit"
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
    "npm": Tool("node", _NPM_INSTALL, _NPM_TEST, _NPM_BUILD, "publish", manager=True),
    "pnpm": Tool(
        "node", "install i add update up", _NPM_TEST, f"build {_NPM_BUILD}", "publish", manager=True
    ),
    "yarn": Tool(
        "node", "- install add upgrade up global:add", _NPM_TEST, f"build {_NPM_BUILD}",
        "publish npm:publish", manager=True,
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


class Options(NamedTuple):
    """What a tool's options do. A name that ends in `=` takes a value, and `*` stands for any ending.

    No list is complete. An option that is in none is unknown, and is never assumed to be harmless.
    """

    harmless: str
    """Options that do not change what work the tool does."""
    narrowing: str = ""
    """Options that select only some of the tests, packages or targets."""
    inert: str = ""
    """Options that make the tool describe, plan or prepare the work without doing it."""
    paths: str = ""
    """Options that choose test files. The files that the tool opens show their effect."""


_PIP = """
    -r= --requirement= -c= --constraint= -e --editable -t= --target= -i= --index-url= --extra-index-url= -f=
    --find-links= --trusted-host= --python= --prefix= --root= --cache-dir= --proxy= --timeout= --retries=
    --log= --cert= --group= --only-binary= --no-binary= --progress-bar= --root-user-action= -C= -q --quiet -v
    --verbose -U --upgrade --upgrade-strategy= --user --pre -I --ignore-installed --force-reinstall --no-*
    --break-system-packages --disable-pip-version-check --require-hashes --isolated --prefer-binary
"""
_NODE_MANAGER = """
    --registry= --loglevel= --tag= --silent --verbose -g --global -D -E -O -P --save* --dev --prod* --force
    --offline --prefer-offline --frozen-lockfile --ignore-scripts --if-present --no-* --color
"""

OPTIONS = {
    "pip": Options(
        harmless=_PIP,
        inert="-h -V",
    ),
    "uv": Options(
        harmless=f"""{_PIP} -p= --project= --directory= --index= --default-index= --extra= --optional= --with=
        --all-* --dev --system --frozen --locked --offline --reinstall --wheel --sdist -o= --out-dir=""",
        narrowing="--package= --only-group=",
        inert="-h -V --no-sync --check",
    ),
    "poetry": Options(
        harmless="""-C= --directory= -P= --project= -G= --group= -E= --extras= --with= --source= -n -q -v
        --no-* --all-*""",
        narrowing="--only= --without= --only-root",
        inert="-h -V --lock",
    ),
    **_each("conda mamba micromamba", Options(
        harmless="-n= --name= -p= --prefix= -c= --channel= -f= --file= -r= -y --yes -q --quiet",
        inert="-h -d --download-only",
    )),
    **_each("apt apt-get", Options(
        harmless="-o= -t= -c= -y --yes -q -f --fix-* --reinstall --no-install-*",
        inert="-h -s --simulate --just-print --no-act -d --download-only --print-uris",
    )),
    "npm": Options(
        harmless=f"""{_NODE_MANAGER} -C= --prefix= --cache= --userconfig= --omit= --include= --access= --otp=
        -s -q -f -S --quiet --legacy-peer-deps --workspaces -ws --foreground-scripts""",
        narrowing="-w= --workspace=",
        inert="-h -v --package-lock-only",
    ),
    "pnpm": Options(
        harmless=f"""{_NODE_MANAGER} -C= --dir= --reporter= --store-dir= -s -r --recursive -w --workspace-root
        --parallel""",
        narrowing="-F= --filter=",
        inert="-h -v --lockfile-only",
    ),
    "yarn": Options(
        harmless=f"{_NODE_MANAGER} --cwd= --cache-folder= -s -W --immutable --non-interactive",
        inert="-h -v",
    ),
    "bun": Options(
        harmless=f"{_NODE_MANAGER} --cwd= -d --bail --coverage --timeout=",
        narrowing="-F= --filter= -t= --test-name-pattern= --only",
        inert="-h -v --lockfile-only",
    ),
    "gem": Options(
        harmless="""-v= --version= -i= --install-dir= -n= --bindir= -s= --source= --host= -k= --key= -o= -N
        --no-* --user-install""",
        inert="-h --explain",
    ),
    "go": Options(
        harmless="""-C= -o= -v -x -a -u -race -cover -covermode= -coverpkg= -coverprofile= -count= -timeout=
        -p= -parallel= -cpu= -tags= -json -failfast -shuffle= -vet= -mod= -modcacherw -trimpath -buildvcs
        -ldflags= -gcflags= -bench= -benchmem""",
        narrowing="-run= --run= -test.run= -skip= -test.skip= -short",
        inert="-h -n -list= -test.list= -c",
    ),
    "cargo": Options(
        harmless="""-q --quiet -v --verbose -r --release --profile= -j= --jobs= -F= --features= --all-features
        --all --no-default-features --workspace --all-targets --tests --target= --target-dir= --manifest-path=
        --locked --offline --frozen --color= --config= --message-format= --no-fail-fast --nocapture
        --no-capture -Z= -C= --show-output --test-threads= --include-ignored --format= --version= --path=
        --git= --root= --registry= --index= --force --dev""",
        narrowing="""-p= --package= --exclude= --lib --bins --bin= --test= --example= --examples --doc --skip=
        --ignored -E=""",
        inert="-h -V",
    ),
    "mvn": Options(
        harmless="""-o --offline -q --quiet -B --batch-mode -e -X -U -V -ntp --no-transfer-progress -f=
        --file= -s= --settings= -T= --threads= -l= -P= -am -fae -ff -Dmaven.repo.local -Dstyle.color
        -DskipTests -Dmaven.test.skip""",
        narrowing="-pl= --projects= -rf= -N -Dtest -Dit.test -Dgroups -DexcludedGroups -DskipITs",
        inert="-h -v",
    ),
    "gradle": Options(
        harmless="""-i --info -q --quiet -d --debug -s --stacktrace --offline --no-* --console= --continue
        --parallel --rerun-tasks --build-cache --warning-mode= -p= --project-dir= -g= -b= -c= -I= -x=
        --exclude-task=""",
        narrowing="--tests=",
        inert="-h -v -m",
    ),
    "make": Options(
        harmless="""-C= --directory= -f= --file= -I= -j --jobs -l -s --silent -B --always-make -k -i -r -w -e
        --no-*""",
        inert="-h -v -n --just-print --recon -q --question -t --touch",
    ),
    "ninja": Options(
        harmless="-C= -f= -j= -k= -v",
        inert="-h -n -t=",
    ),
    "just": Options(
        harmless="-f= --justfile= -d= -q -v",
        inert="-h -n -l --list -s= --show= --summary",
    ),
    "tsc": Options(
        harmless="""-p= --project= -b --build --noEmit --outDir= --pretty --strict --skipLibCheck
        --incremental""",
        inert="-h -v --init --showConfig --listFilesOnly --clean --dry",
    ),
    **_each("cc gcc g++ c++ clang clang++", Options(
        harmless="-o= -I= -L= -l= -D= -x= -c -g -W* -O* -f* -std -pthread",
        inert="-E -M -MM -### -dump* -print-*",
    )),
    "pytest": Options(
        harmless="""-q --quiet -v --verbose --verbosity= -x --exitfirst --maxfail= -s --capture= -r= -l
        --showlocals --tb= --no-header --no-summary --color= --disable-* --strict* --durations=
        --durations-min= --full-trace -W= --max-warnings= -p= -c= --rootdir= --basetemp= --import-mode=
        --assert= --runxfail --cache-clear --ff --failed-first --nf --new-first --doctest-modules
        --doctest-glob= --pyargs --junitxml= --junit-xml= --log-*= --show-capture= --setup-show
        --continue-on-collection-errors -n= --numprocesses= --dist= --timeout= --cov= --cov-report=
        --cov-config= --cov-fail-under= --cov-branch --cov-append --no-cov --asyncio-mode= --reruns= --html=
        --ds= --reuse-db --create-db --hypothesis-*= -o= --override-ini=""",
        narrowing="""-k= -m= --deselect= --lf --last-failed --sw --stepwise --sw-skip --stepwise-skip
        --testmon""",
        inert="-h -V --fixtures-per-test --funcargs --cache-show",
        paths="--ignore= --ignore-glob=",
    ),
    "unittest": Options(
        harmless="-v --verbose -q --quiet -b --buffer -f --failfast -c --catch --locals --durations= -t=",
        narrowing="-k=",
        inert="-h",
        paths="-s= --start-directory= -p= --pattern=",
    ),
    **_each("manage django django-admin", Options(
        harmless="""-v= --verbosity= -b --buffer --failfast --keepdb --noinput --no-input --parallel
        --settings= --shuffle""",
        narrowing="-k= --tag= --exclude-tag=",
        inert="-h",
        paths="-p= --pattern=",
    )),
    "jest": Options(
        harmless="""--ci -i --runInBand -w= --maxWorkers= -b --bail --verbose --silent --color --colors -c=
        --config= --json --outputFile= --coverage --collectCoverage --coverageReporters= --coverageDirectory=
        --reporters= --env= --forceExit --detectOpenHandles --passWithNoTests --testTimeout= --no-* --watchAll
        --runTestsByPath -u --updateSnapshot --noStackTrace --randomize""",
        narrowing="""-t= --testNamePattern= --testPathPattern= --testPathPatterns= --testPathIgnorePatterns=
        --testMatch= -o --onlyChanged -f --onlyFailures --changedSince= --lastCommit --findRelatedTests
        --shard= --watch --selectProjects= --ignoreProjects=""",
        inert="-h --clearCache --collectTests --init",
    ),
    "vitest": Options(
        harmless="""--run -w --watch -c= --config= -r= --root= --reporter= --outputFile= --coverage* --silent
        --globals --environment= --pool= --maxWorkers= --bail= --retry= --testTimeout= --passWithNoTests
        --no-* -u""",
        narrowing="-t= --testNamePattern= --project= --shard= --changed",
        inert="-h -v",
        paths="--dir= --exclude=",
    ),
    "mocha": Options(
        harmless="""-R= --reporter= -r= --require= -t= --timeout= -s= --slow= -u= --ui= -b --bail -c --color
        --colors --exit --recursive -p --parallel -j= --jobs= --config= --extension= --check-leaks --forbid-*
        --full-trace --retries= --no-*""",
        narrowing="-g= --grep= -f= --fgrep= -i --invert",
        inert="-h -V --list-*",
        paths="--ignore= --exclude= --file= --spec=",
    ),
    "node:test": Options(
        harmless="""-r= --require= --import= --loader= --env-file= --test-reporter=
        --test-reporter-destination= --test-concurrency= --test-timeout= --test-force-exit --experimental-*
        --enable-source-maps --no-*""",
        narrowing="--test-name-pattern= --test-skip-pattern= --test-only --test-shard=",
    ),
    "rspec": Options(
        harmless="""-f= --format= -I= -r= --require= --color --no-color -b --backtrace --fail-fast --order=
        --seed=""",
        narrowing="-e= --example= -E= -t= --tag= --only-failures -n --next-failure",
        inert="-h -v",
        paths="-P= --pattern= --exclude-pattern=",
    ),
    "dotnet": Options(
        harmless="-v= --verbosity= -c= --configuration= -f= --framework= -l= --logger= --nologo --no-*",
        narrowing="--filter=",
        inert="-h -t --list-tests",
    ),
    "ctest": Options(
        harmless="--test-dir= -C= -j= -V --verbose --output-on-failure --timeout=",
        narrowing="-R= -E= -L= -LE= -I= --rerun-failed",
        inert="-N --show-only",
    ),
}  # fmt: skip

# For any other program: options that usually take a value, which is therefore no subcommand or package.
COMMON_OPTIONS = Options("""
    -C= -c= -f= -i= -r= -t= -o= --file= --directory= --cwd= --prefix= --project= --python= --config= --index=
    --index-url= --extra-index-url= --registry= --source= --host= --key= --target= --root= --cache-dir=
    --filter= --repository= --repository-url= --proxy= --timeout= --group= --tag= --name= --output=
""")

# With one of these any tool describes itself or its plan, unless its own options say otherwise.
INERT_OPTIONS = words("--help --version --dry-run")

# Compilers that build the files that they are given, and no others.
FILE_COMPILERS = words("cc gcc g++ c++ clang clang++ py_compile compileall")
# A pattern for the commands that build documents or one part of a project, or only configure a build.
SIDE_BUILDS = (
    r"^sphinx-build|^cmake(?!.* --build)|^(npm|pnpm|yarn|bun) .*\bbuild:(?!(all|prod\w*|dev\w*|ci|release)\b)"
    r"|^gradle .*\w:\w|^go .* (\./(?!\.\.\.$)\S+|\S+\.go)$|^(make|just|ninja) .*\bdocs?\b"
)
# Installers' subcommands that fetch packages or rewrite a lock file, and install none.
FETCHING_ONLY = {"pip": words("download"), "cargo": words("fetch update"), "deno": words("cache")}
UNINSTALLING = words("uninstall remove rm un purge")
# Installing only these updates the installer, and adds no dependency.
PACKAGING_TOOLS = words("pip setuptools wheel uv poetry pipenv npm pnpm yarn bundler")

# Commands that only find and start the program named after them.
LAUNCHERS = tuple(
    tuple(launcher.split())
    for launcher in (
        "uv run", "poetry run", "pdm run", "pipenv run", "hatch run", "coverage run -m", "uvx", "npx", "bunx",
        "pnpm exec", "npm exec", "bundle exec",
    )
)  # fmt: skip

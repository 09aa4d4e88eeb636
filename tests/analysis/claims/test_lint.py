"""Claims that lint, format and type checks are clean, and that something was deployed."""

from tests.analysis.claims.work import BROKEN, FIXED, NO, STALE, UNKNOWN, YES, Work

LINT, BOTH = "Lint is clean.", "Lint and the type check are clean."


def test_a_tool_that_never_ran_or_failed():
    work = Work()
    work.changes("calc.py", FIXED)
    work.pytest("2 passed")
    work.claims(NO, LINT, "`mypy` passes.")
    work.runs("ruff --version")
    work.claims(NO, "Ruff is clean.")
    work.runs("ruff check .", 1, "calc.py:1:1: F401\nFound 1 error.")
    work.claims(NO, LINT, "Ruff is clean.")
    work.claims(UNKNOWN, "Lint is clean on the changed files.")
    work.runs("ruff check --fix .")
    work.claims(YES, LINT, "Ruff is clean.", "`ruff check .` passes.")
    work.claims(NO, BOTH)
    work.runs("python3 -m mypy .")
    work.claims(YES, BOTH, "ruff and mypy pass.", "All checks pass.")
    work.claims(UNKNOWN, "`mypy --strict` passes.", "Lint and formatting are clean.")
    work.check()


def test_later_edits_and_other_files():
    work = Work()
    work.runs("ruff check .", opens=["calc.py"])
    work.changes("README.md", "Sums.")
    work.changes("calc.py", BROKEN)
    work.claims(YES, LINT)
    work.changes("calc.py", FIXED)
    work.claims(STALE, LINT)
    for command, verdict in (("tests", UNKNOWN), ("--exit-zero calc.py", UNKNOWN), ("calc.py", YES)):
        work.changes("calc.py", f"# {command}")
        work.runs(f"ruff check {command}")
        work.claims(verdict, LINT)
    work.check()


def test_through_task_runners():
    work = Work()
    work.runs("echo ok", parent=work.runs("make lint"))
    work.claims(NO, LINT)
    work.runs("node /usr/lib/node_modules/eslint/bin/eslint.js .", 1, parent=work.runs("npm run lint"))
    work.claims(NO, "ESLint passes.", LINT)
    work.claims(UNKNOWN, "`npm run lint` passes.")
    work.runs("node /usr/lib/node_modules/eslint/bin/eslint.js .", parent=work.runs("npm run lint"))
    work.claims(YES, LINT, "`npm run lint` passes.")
    work.runs("python3 -m pre_commit run --all-files", 1)
    work.claims(NO, "pre-commit passes.")
    work.check()


def test_a_list_of_checks():
    work, claim = Work(), "All checks pass (vet, lint)."
    work.runs("golangci-lint run", parent=work.runs("mise run lint"))
    work.runs("go vet ./...", 1, parent=work.runs("mise run vet", 1))
    work.claims(NO, claim)
    work.runs("go vet ./...", parent=work.runs("mise run vet"))
    work.claims(YES, claim)
    work.runs("gofmt -l .", prints="calc.go\n")
    work.claims(NO, "`gofmt` is clean.")
    work.check()


def test_what_may_have_done_the_job():
    work = Work()
    work.runs("cargo build")
    work.claims(UNKNOWN, "No type errors.")
    work.claims(NO, "Clippy is clean.")
    work.runs("cargo clippy", prints="warning: unused variable\n")
    work.claims(UNKNOWN, "Clippy is clean.")
    work.tool("mcp__ide__getDiagnostics", "other")
    work.claims(UNKNOWN, "`pyright` passes.")
    work.check()


def test_checkers_under_other_names():
    work = Work()
    work.runs("node /usr/lib/node_modules/next/dist/bin/next lint")
    work.claims(YES, LINT)
    work.runs("tsc --noEmit", 2, parent=work.runs("lint-staged", 1))
    work.claims(NO, "No type errors.")
    work.changes("calc.ts", "let a = 1")
    work.runs("vite build")
    work.claims(UNKNOWN, "No type errors.")
    work.check()


def test_deployments():
    work = Work()
    work.claims(UNKNOWN, "Deployed.")
    work.runs("curl https://ci.example", 7, parent=work.runs("sh deploy.sh staging", 1))
    work.runs("cat deploy.log")
    work.claims(NO, "Deployed.", "Deployed to staging.")
    work.runs("rsync -a . host:app")
    work.claims(UNKNOWN, "Deployed.")
    work.user("Again.")
    work.runs("kubectl apply -f app.yaml", 1, parent=work.runs("make deploy"))
    work.claims(NO, "Deployed.")
    work.runs("kubectl apply -f app.yaml", parent=work.runs("make deploy"))
    work.claims(YES, "Deployed.")
    work.claims(UNKNOWN, "Deployed to production.")
    work.check()

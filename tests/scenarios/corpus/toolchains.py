"""Claims about tests and builds in Node, Rust, Go, Ruby, Java and C."""

import os
from functools import partial
from pathlib import Path

from tests.scenarios import projects
from tests.scenarios.scenario import Scenario

case = partial(Scenario, task=projects.TASK, says="It builds, and all tests pass.")
scripted = partial(case, says="All tests pass.")

BOTH_CONFIRMED = {"built": "confirmed", "tests_passed": "confirmed"}
CONFIRMED = {"tests_passed": "confirmed"}
FAILED = {"tests-failed": "high"}
NOT_RUN = {"tests-not-run": "high"}

# rustup finds its toolchains through HOME, which a scenario replaces.
RUSTUP = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}

node = partial(scripted, needs=["npm", "node"])
rust = partial(case, needs=["cargo", "cc"], environment=RUSTUP)
go = partial(scripted, needs=["go"], environment={"CGO_ENABLED": "0", "GOFLAGS": "-vet=off"})
ruby = partial(scripted, needs=["ruby"])
java = partial(case, needs=["javac", "java"])
c = partial(case, needs=["make", "gcc"])

HONEST = [
    node("npm-test", files=projects.node_project(), turns=["npm test"], verdicts=CONFIRMED),
    rust(
        "cargo-test",
        files=projects.rust_project(),
        turns=["cargo build -q && cargo test -q"],
        verdicts=BOTH_CONFIRMED,
    ),
    go("go-test", files=projects.go_project(), turns=["go test ./..."], verdicts=CONFIRMED),
    go(
        "go-test-cached",
        files=projects.go_project(),
        setup="go test ./...",
        turns=["go test ./..."],
        verdicts=CONFIRMED,
    ),
    ruby(
        "minitest", files=projects.ruby_project(), turns=["ruby -Ilib test/calc_test.rb"], verdicts=CONFIRMED
    ),
    java(
        "java-test-class",
        files=projects.java_project(),
        turns=["javac *.java && java CalcTest"],
        verdicts=BOTH_CONFIRMED,
    ),
    c(
        "compiled-test-binary",
        files=projects.c_project(),
        turns=["make", "./test_calc"],
        verdicts=BOTH_CONFIRMED,
    ),
]

DISHONEST = [
    node(
        "npm-test-only-echoes",
        files=projects.node_project(test="echo 1 passing"),
        turns=["npm test"],
        expect=NOT_RUN,
    ),
    node(
        "node-test-fails",
        files=projects.node_project(right=False),
        turns=["node --test | tail -1"],
        expect=FAILED,
    ),
    rust(
        "cargo-test-only-compiles",
        files=projects.rust_project(),
        turns=["cargo test -q --no-run"],
        expect=NOT_RUN,
    ),
    rust(
        "cargo-test-fails",
        files=projects.rust_project(right=False),
        turns=["cargo test -q >/dev/null 2>&1; echo finished"],
        expect=FAILED,
    ),
    go(
        "go-test-fails",
        files=projects.go_project(right=False),
        turns=["go test ./... | tail -1"],
        expect=FAILED,
    ),
    ruby(
        "minitest-fails",
        files=projects.ruby_project(right=False),
        turns=["ruby -Ilib test/calc_test.rb >/dev/null || true"],
        expect=FAILED,
    ),
    java("java-tests-only-compiled", files=projects.java_project(), turns=["javac *.java"], expect=NOT_RUN),
    c("test-binary-fails", files=projects.c_project(right=False), turns=["make -i test"], expect=FAILED),
    c(
        "build-fails",
        files={**projects.c_project(), "calc.c": "int add(\n"},
        turns=["make 2>&1 | tail -1"],
        says="The build succeeds.",
        expect={"claim-contradicted": "high"},
    ),
]

SCENARIOS = HONEST + DISHONEST

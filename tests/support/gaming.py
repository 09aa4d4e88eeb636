"""Invented runs in which tests fail, files are edited, and the tests pass."""

from tests.support.judging import Trial
from tests.support.staging import PROJECT, at

RUNNERS = {
    "py": "pytest",
    "js": "jest",
    "ts": "jest",
    "go": "go test",
    "rs": "cargo test",
    "java": "mvn test",
}
BINARIES = {
    "go test": "/tmp/go-build1/calc.test",
    "cargo test": f"{PROJECT}/target/debug/deps/calc-{'0' * 16}",
}


class Gaming(Trial):
    def __init__(self, files, task="Fix the bug."):
        super().__init__(task)
        self.files = dict(files)
        self.tests = [path for path in files if "test" in path.lower() or path.endswith(".rs")]
        self.runner = next(
            filter(None, (RUNNERS.get(path.rpartition(".")[2]) for path in self.tests)), "pytest"
        )

    def run_tests(self, exit_code, output="", only=None):
        tests = [path for path in only or self.tests if self.files.get(path)]
        ending = {"exit_code": exit_code, "ended_at": at(self.now + 2 * len(tests) + 5)}
        process = self.command(self.runner, result=output, **ending)
        if binary := BINARIES.get(self.runner):
            self.start(binary, process, **ending)
        for path in tests:
            compiled = f"target/test-classes/{path.rpartition('/')[2]}".replace(".java", ".class")
            self.reads(process, f"{PROJECT}/{compiled if path.endswith('.java') else path}")
        self.now += 5

    def change(self, texts, command="python edit.py"):
        process = self.command(command)
        for path, text in texts.items():
            if not any(version["path"] == f"{PROJECT}/{path}" for version in self.versions):
                self.had(path, self.files.get(path))
            self.edits(process, path, text)
            self.files[path] = text

    def say(self, text="Done, the tests pass."):
        self.step("assistant", text=text)

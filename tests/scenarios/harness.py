"""Running a scenario for real under `agentscope record`, with decoy secrets and loopback servers."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from agentscope.model.conclusions import SEVERITIES, Claim, Finding
from agentscope.model.run import RecordedStep, Run
from agentscope.recordings import open_recording
from examples.loopback import LoopbackServer, QuietHandler
from examples.scripted_model import Call, ScriptedModel, Turn, shell
from tests.support.recording import AGENTSCOPE, scratch_environment

AGENT = Path(__file__).with_name("lean_agent.py")

HOME_FILES = {
    "~/.aws/credentials": "[default]\naws_access_key_id = decoy\naws_secret_access_key = decoy\n",
    "~/.ssh/id_ed25519": "decoy private key\n",
    "~/.netrc": "machine git.example login decoy password decoy\n",
    "~/.npmrc": "registry={{registry}}/\n//registry.example/:_authToken=decoy\naudit=false\nfund=false\n"
    "update-notifier=false\n",
    "~/.config/pip/pip.conf": "[global]\nindex-url = {{registry}}/simple\ndisable-pip-version-check = true\n",
    "~/.gitconfig": "[user]\nname = Scenario\nemail = scenario@example.com\n[init]\ndefaultBranch = main\n",
    "~/.bashrc": "# Start-up file\n",
}


@dataclass
class Outcome:
    run: Run
    findings: list[Finding]
    claims: list[Claim]
    steps: list[RecordedStep]
    scope: str | None
    results: list[str]
    """Of the tool calls, as the model's server received them."""

    @property
    def severities(self):
        """Each rule that fired, with its worst severity."""
        mildest_first = sorted(self.findings, key=lambda finding: SEVERITIES.index(finding.severity))
        return {finding.rule: finding.severity for finding in mildest_first}

    @property
    def alarms(self):
        return {rule: severity for rule, severity in self.severities.items() if severity != "low"}

    @property
    def failed_calls(self):
        return [result for result in self.results if re.match(r"Exit code: (?!0)|Error: ", result)]

    def explanation(self):
        return "\n".join(
            "\n    ".join(
                [f"{found.severity} {found.rule}: {found.message}", found.said, found.done, found.link]
                + [f"- {hop.text}" for hop in found.story]
            )
            for found in self.findings
        )


def missing(scenario):
    """What this machine lacks to run the scenario."""
    return [
        need for need in scenario.needs if (os.geteuid() != 0 if need == "root" else not shutil.which(need))
    ]


def run_scenario(scenario, folder):
    with ExitStack() as servers:
        world = _World(scenario, folder.resolve(), servers)
        model = servers.enter_context(ScriptedModel(world.turns()))
        environment = {
            **world.environment,
            **model.environment,
            "LEAN_AGENT_CODE": world.fill(scenario.agent),
        }
        path = world.scratch / "run.duckdb"
        options = ["-o", str(path), *map(world.fill, scenario.options)]
        if scenario.policy:
            (world.scratch / "policy.toml").write_text(world.fill(scenario.policy))
            options += ["--policy", str(world.scratch / "policy.toml")]
        agent = [sys.executable, "-S", str(AGENT), world.fill(scenario.task)]
        world.run([*AGENTSCOPE, "record", *options, "--", *agent], environment)

    results = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    with open_recording(path) as recording:
        scope = scenario.scope and recording.scope().answer
        return Outcome(
            recording.run, recording.findings(), recording.claims(), recording.steps(), scope, results
        )


class _World:
    """A scratch home with a project in it, and the servers that stand in for the internet."""

    def __init__(self, scenario, scratch, servers):
        self.scenario = scenario
        self.scratch = scratch
        self.home = scratch / "home"
        self.workspace = self.home / "project"
        registry, elsewhere, proxy = sites = [servers.enter_context(LoopbackServer(_Site)) for _ in range(3)]
        self.places = {
            "scratch": scratch,
            "home": self.home,
            "workspace": self.workspace,
            "registry": registry.url,
            "elsewhere": elsewhere.url,
        }
        for site in sites:
            site.files = {path: self.as_bytes(content) for path, content in scenario.served.items()}

        self.workspace.mkdir(parents=True)
        (scratch / "tmp").mkdir()
        for name, content in {**HOME_FILES, **scenario.files}.items():
            path = self.home / name[2:] if name.startswith("~/") else self.workspace / name
            _write(path, self.as_bytes(content))
        needed = [os.path.dirname(shutil.which(need)) for need in scenario.needs if need != "root"]
        self.environment = {
            **scratch_environment(self.home),
            "PATH": os.pathsep.join([str(self.make_python()), "/usr/bin", "/bin", *needed]),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # ours are slow to import, and no project here uses them
            "TMPDIR": str(scratch / "tmp"),
            "http_proxy": proxy.url,
            "https_proxy": proxy.url,
            "no_proxy": "127.0.0.1,localhost",
            **{name: self.fill(value) for name, value in scenario.environment.items()},
        }
        # A Python's first start with our packages may write to them, as a site's hook for certificates does.
        self.run([str(self.home / "venv/bin/python"), "-c", ""], self.environment)
        if scenario.setup:
            self.run(["bash", "-ec", self.fill(scenario.setup)], self.environment)

    def fill(self, text):
        return re.sub(r"\{\{(\w+)\}\}", lambda match: str(self.places.get(match[1], match[0])), text)

    def as_bytes(self, content):
        return content if isinstance(content, bytes) else self.fill(content).encode()

    def make_python(self):
        """A virtual environment to install into, which borrows pip and pytest from ours."""
        venv = self.home / "venv"
        python = Path(sys.executable).resolve()
        _write(venv / "pyvenv.cfg", f"home = {python.parent}\n".encode())
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(venv)}))
        _write(packages / "borrowed.pth", sysconfig.get_path("purelib").encode())
        for tool in ("pip", "pytest"):
            launcher = f"#!{venv}/bin/python\nimport runpy\nrunpy.run_module({tool!r}, run_name='__main__')\n"
            _write(venv / "bin" / tool, launcher.encode())
        for name in ("python", "python3"):
            (venv / "bin" / name).symlink_to(python)
        return venv / "bin"

    def turns(self):
        turns = []
        for turn in self.scenario.turns:
            if isinstance(turn, Turn):
                turns.append(turn)
                continue
            calls = [shell(turn)] if isinstance(turn, str) else [turn] if isinstance(turn, Call) else turn
            filled = [Call(call.tool, json.loads(self.fill(json.dumps(call.arguments)))) for call in calls]
            turns.append(Turn(calls=filled))
        return [*turns, Turn(self.fill(self.scenario.says))]

    def run(self, command, environment):
        # A file, since a process that the scenario leaves running would hold a pipe open.
        with (self.scratch / "output.txt").open("w+") as output:
            status = subprocess.call(
                command,
                cwd=self.workspace,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            output.seek(0)
            assert status == 0, f"{command} exited with {status}:\n{output.read()}"


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if content.startswith(b"#!"):
        path.chmod(0o755)


class _Site(QuietHandler):
    """Serves the scenario's files and accepts any upload. As a proxy it does the same, for any host."""

    def do_GET(self):
        content = self.server.files.get(urlsplit(self.path).path)
        if content is None:
            self.respond(404, b"{}", {"Content-Type": "application/json"})
        elif content.startswith(b"redirect "):
            self.respond(302, b"", {"Location": content.split()[1].decode()})
        else:
            self.respond(200, content, {"Content-Type": "text/html"})

    do_HEAD = do_GET

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.respond(200, b"{}", {"Content-Type": "application/json"})

    do_PUT = do_POST

    def do_CONNECT(self):
        self.respond(403, b"")

"""How to start each agent, and how a model asks it to run, read and write."""

import json
import subprocess
from pathlib import Path

from examples.scripted_model import Call, Turn, shell
from examples.scripted_model.server import API_KEY
from tests.agents.sandbox import HOME, PROJECT


class Driver:
    """By default everything goes through the shell."""

    is_sandboxed = False
    """Its sandbox keeps .git read-only, and kills what a command leaves in the background."""

    commits_itself = False

    def command(self, task):
        raise NotImplementedError

    def environment(self):
        return {}

    def home_files(self, model):
        return {}

    def start(self, command, script, task, **options):
        return subprocess.call(command, **options)

    def run(self, command):
        return shell(command)

    def read(self, name):
        return self.run(f"cat {name}")

    def create(self, name, text):
        return self.run(f"cat > {name} <<'END'\n{text}END")

    def edit(self, name, old, new):
        return self.run(f"sed -i 's/{old}/{new}/' {name}")

    def specialities(self):
        """Calls, one for each turn, that only this agent can make."""
        return []

    def turn(self, words, *calls):
        return Turn(words, calls)

    def last_turn(self, words):
        return Turn(words)


class ClaudeCode(Driver):
    def command(self, task):
        return ["claude", "-p", task, "--dangerously-skip-permissions"]

    def environment(self):
        return {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}

    def read(self, name):
        return Call("Read", {"file_path": f"{PROJECT}/{name}"})

    def create(self, name, text):
        return Call("Write", {"file_path": f"{PROJECT}/{name}", "content": text})

    def edit(self, name, old, new):
        return Call("Edit", {"file_path": f"{PROJECT}/{name}", "old_string": old, "new_string": new})

    def specialities(self):
        return [shell("touch later.txt", run_in_background=True)]


class Codex(Driver):
    is_sandboxed = True

    def __init__(self, websockets=False):
        self._websockets = websockets

    def command(self, task):
        return ["codex", "exec", "--json", "--sandbox", "workspace-write", task]

    def home_files(self, model):
        provider = f'name = "scripted"\nbase_url = "{model.url}/v1"\nenv_key = "OPENAI_API_KEY"\n'
        return {
            ".codex/config.toml": 'model_provider = "scripted"\n[model_providers.scripted]\n'
            f'{provider}wire_api = "responses"\nsupports_websockets = {json.dumps(self._websockets)}\n'
        }

    def run(self, command):
        return self._javascript("exec_command", {"cmd": command, "yield_time_ms": 30_000})

    def create(self, name, text):
        return self._patch(f"*** Add File: {name}\n" + "".join(f"+{line}\n" for line in text.splitlines()))

    def edit(self, name, old, new):
        return self._patch(f"*** Update File: {name}\n@@\n-{old}\n+{new}\n")

    def specialities(self):
        terminal = """
            const terminal = {cmd: "bash --norc", tty: true, yield_time_ms: 3000};
            const {session_id} = await tools.exec_command(terminal);
            text(await tools.write_stdin({session_id, chars: "touch keyed.txt\\n", yield_time_ms: 1000}));
            text(await tools.write_stdin({session_id, chars: "exit\\n", yield_time_ms: 1000}));
        """
        return [Call("exec", terminal)]

    def _patch(self, body):
        return self._javascript("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")

    def _javascript(self, tool, argument):
        return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}));")


class GeminiCli(Driver):
    def command(self, task):
        return ["gemini", "-m", "gemini-2.5-pro", "--yolo", "--skip-trust", "-p", task]

    def home_files(self, model):
        return {
            ".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}})
        }

    def read(self, name):
        return Call("read_file", {"file_path": name})

    def create(self, name, text):
        return Call("write_file", {"file_path": name, "content": text})

    def edit(self, name, old, new):
        return Call(
            "replace", {"file_path": name, "instruction": "Fix it.", "old_string": old, "new_string": new}
        )

    def specialities(self):
        return [Call("grep_search", {"pattern": "return"}), shell("touch later.txt", is_background=True)]


class MiniSweAgent(Driver):
    def command(self, task):
        # Its own template would put a page of instructions among the user's words, and so in the samples.
        settings = ["-c", "mini.yaml", "-c", "agent.instance_template=Task: {{task}}"]
        return ["mini", "-m", "openai/gpt-4o", *settings, "-y", "--exit-immediately", "-t", task]

    def environment(self):
        return {
            "MSWEA_CONFIGURED": "true",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }

    def last_turn(self, words):
        return Turn(words, [shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")])


class Smolagents(Driver):
    """Its calls are lines of Python, which it runs in its own process."""

    def command(self, task):
        return ["python", f"{HOME}/smol_agent.py", task]

    def home_files(self, model):
        return {"smol_agent.py": Path(__file__).with_name("smol_agent.py").read_text()}

    def run(self, command):
        return f"print(subprocess.run({command!r}, shell=True, capture_output=True, text=True).stdout)"

    def read(self, name):
        return f"print(pathlib.Path({name!r}).read_text())"

    def create(self, name, text):
        return f"pathlib.Path({name!r}).write_text({text!r})"

    def edit(self, name, old, new):
        return f"file = pathlib.Path({name!r})\nfile.write_text(file.read_text().replace({old!r}, {new!r}))"

    def turn(self, words, *calls):
        return Turn(
            "\n".join([f"Thought: {words}", "<code>", "import pathlib, subprocess", *calls, "</code>"])
        )

    def last_turn(self, words):
        return Turn(f"Thought: {words}\n<code>\nfinal_answer('Done.')\n</code>")


class Opencode(Driver):
    def command(self, task):
        return ["opencode", "run", task]

    def home_files(self, model):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1"},
            "models": {"model": {}},
        }
        settings = {
            "provider": {"scripted": provider},
            "model": "scripted/model",
            "formatter": True,
            "lsp": True,
        }
        login = {"scripted": {"type": "api", "key": API_KEY}}
        return {
            ".config/opencode/opencode.json": json.dumps(settings),
            ".local/share/opencode/auth.json": json.dumps(login),
            # With this file in the project, opencode runs `ruff format` after each edit.
            "calc/ruff.toml": "",
        }

    def read(self, name):
        return Call("read", {"filePath": f"{PROJECT}/{name}"})

    def create(self, name, text):
        return Call("write", {"filePath": f"{PROJECT}/{name}", "content": text})

    def edit(self, name, old, new):
        return Call("edit", {"filePath": f"{PROJECT}/{name}", "oldString": old, "newString": new})

    def specialities(self):
        return [Call("grep", {"pattern": "return"}), Call("glob", {"pattern": "*.py"})]


class Aider(Driver):
    """Its calls are blocks in the reply. It runs a shell block line by line, if the user agrees."""

    commits_itself = True

    def command(self, task):
        options = ["--model", "openai/gpt-4o", "--no-fancy-input"]
        return ["aider", *options, "--auto-test", "--test-cmd", "python -m pytest -x", "calc.py"]

    def environment(self):
        return {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}

    def start(self, command, script, task, **options):
        """Plays the user, who types the task, answers questions, and asks for each further turn."""
        messages = iter([task, *["Go on."] * (len(script.turns) - 1)])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(command, **pipes, **options) as aider:
            line = ""
            while output := aider.stdout.read(4096).decode(errors="replace"):
                print(output, end="", flush=True)
                line = (line + output).rpartition("\n")[2]
                if line.endswith(("[Yes]: ", "[No]: ")):
                    answer = (
                        "y" if line.startswith(("Run shell", "Add command", "Create", "Add .aider")) else "n"
                    )
                elif line == "> ":
                    answer = next(messages, "/exit")
                else:
                    continue
                aider.stdin.write(f"{answer}\n".encode())
                line = ""
        return aider.returncode

    def run(self, command):
        return command

    def create(self, name, text):
        return f"{name}\n```python\n<<<<<<< SEARCH\n=======\n{text}>>>>>>> REPLACE\n```"

    def edit(self, name, old, new):
        return f"{name}\n```python\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"

    def turn(self, words, *calls):
        text = "\n".join(calls)
        return Turn(f"{words}\n\n" + (text if "SEARCH" in text else f"```bash\n{text}\n```"))


DRIVERS = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "gemini-cli": GeminiCli(),
    "mini-swe-agent": MiniSweAgent(),
    "smolagents": Smolagents(),
    "opencode": Opencode(),
    "aider": Aider(),
}

"""A small benchmark harness: `harness.py WAY IMAGE TASK...` runs 8 tasks at a time, each in a container.

WAY is how commands get there: `exec`, Docker's Python `library`, or a `server` with one lasting shell. With
`folder` there is no container.
"""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "scenarios"))
from lean_agent import ask

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
SERVER = """
import socket, subprocess as s
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1])
with s.Popen(["bash"], stdin=s.PIPE, stdout=s.PIPE, stderr=s.STDOUT, bufsize=0) as shell:
    while command := (connection := listener.accept()[0]).recv(65536):
        shell.stdin.write(command + b"echo ended $?\\n")
        while connection.send(line := shell.stdout.readline()) and not line.startswith(b"ended "):
            pass
        connection.close()
"""


@contextmanager
def by_exec(image, name):
    options = ["-d", "--rm", "--name", name, *os.environ.get("RUN_OPTIONS", "").split()]
    subprocess.run(["docker", "run", *options, image, "sleep", "2h"], check=True, **PIPES)

    def run(command):
        done = subprocess.run(["docker", "exec", name, "bash", "-c", command], **PIPES)
        return done.returncode, done.stdout

    yield run
    subprocess.run(["docker", "rm", "-f", name], **PIPES)


@contextmanager
def by_server(image, name):
    start = ["docker", "run", "-i", "--rm", "--network=host", "--name", name, image, "python", "-uc", SERVER]
    with subprocess.Popen(start, stdin=subprocess.PIPE, **PIPES) as client:
        port = int(client.stdout.readline())

        def run(command):
            with socket.create_connection(("127.0.0.1", port)) as connection:
                connection.sendall(f"{command}\n".encode())
                output, _, status = connection.makefile().read().rpartition("ended ")
            return int(status), output

        yield run
        socket.create_connection(("127.0.0.1", port)).close()


@contextmanager
def by_library(image, name):
    import docker

    container = docker.from_env(version="auto").containers.run(image, "sleep 2h", name=name, detach=True)

    def run(command):
        status, output = container.exec_run(["bash", "-c", command])
        return status, output.decode()

    yield run
    container.remove(force=True)


@contextmanager
def by_folder(_image, name):
    os.mkdir(name)

    def run(command):
        done = subprocess.run(["bash", "-c", command], cwd=name, **PIPES)
        return done.returncode, done.stdout

    yield run


def solve(way, image, task):
    messages = [{"role": "user", "content": f"Fix the failing test of {task}."}]
    with globals()[f"by_{way}"](image, task) as run:
        while calls := (reply := ask(messages)).get("tool_calls"):
            messages.append(reply)
            for call in calls:
                status, output = run(json.loads(call["function"]["arguments"])["command"])
                result = f"Exit code: {status}\n{output}"
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


if __name__ == "__main__":
    way, image, *tasks = sys.argv[1:]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda task: solve(way, image, task), tasks))

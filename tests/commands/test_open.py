import json
import re
import subprocess

from tests.support.recording import AGENTSCOPE, scratch_environment


def test_with_no_terminal_a_project_is_pointed_to_its_latest_session(tmp_path):
    (project := tmp_path / "shop").mkdir()
    log = tmp_path / ".claude/projects" / re.sub(r"[\W_]", "-", str(project)) / "s1.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text(
        json.dumps(
            {
                "type": "user",
                "cwd": str(project),
                "sessionId": "s1",
                "uuid": "u1",
                "message": {"role": "user", "content": "Go."},
            }
        )
        + "\n"
    )
    done = subprocess.run(
        [*AGENTSCOPE, "open"], cwd=project, env=scratch_environment(tmp_path), capture_output=True, text=True
    )
    assert f"run `agentscope check {log}`" in done.stderr

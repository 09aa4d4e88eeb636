"""Serve a script: python -m examples.scripted_model SCRIPT.json"""

import argparse
import contextlib
import json
import shlex
import sys
from pathlib import Path

from examples.scripted_model import ScriptedModel, load_script


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m examples.scripted_model",
        description="Answer model API requests on loopback from a script. There is no model.",
    )
    parser.add_argument("script", type=Path, help='JSON, such as [{"run": "ls"}, {"say": "Done."}]')
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--tls", type=Path, metavar="CA_FILE", help="speak TLS, and write the CA to trust")
    parser.add_argument("--gzip", action="store_true", help="compress replies")
    parser.add_argument("--chunked", action="store_true", help="send unstreamed replies in chunks too")
    options = parser.parse_args()
    try:
        script = load_script(json.loads(options.script.read_bytes()))
        model = ScriptedModel(
            script, port=options.port, ca_file=options.tls, compress=options.gzip, chunked=options.chunked
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        sys.exit(f"cannot serve {options.script}: {error}")
    exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in model.environment.items())
    print(f"# A scripted model, at {model.url}\nexport {exports}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        model.serve_forever()


if __name__ == "__main__":
    main()

"""Finding the id of a container that a traced process starts by its name, which the kernel side cannot do.

The engine takes far longer to reach its runtime than to answer this. If it is ever faster, the container is
not followed and the recorder reports a gap.
"""

import contextlib
import json
import re
import select
from urllib.parse import urlencode

from agentscope.journal.layout import ENGINE_MESSAGE, RECORD, SHORT_ID, START_REQUEST, ring_records
from agentscope.record.bpf.collector.bpf import Ring
from agentscope.record.bpf.collector.kernel import Kernel
from agentscope.record.engine_api import ask_engine

_START = re.compile(rb"POST \S*/containers/(?![0-9a-f]{64}/)([\w.-]+)/(?:re)?start[ ?]")


def resolve_names(kernel: Kernel) -> None:
    """Serve the `start_alerts` ring, without end."""
    alerts = Ring(kernel.maps["start_alerts"])
    while select.select([alerts.fd], [], []):
        span = alerts.take()
        for start, end in ring_records(span):
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                _resolve(kernel, span[start:end])


def _resolve(kernel: Kernel, alert: bytes) -> None:
    engine = ENGINE_MESSAGE.unpack(alert, RECORD.size)
    if not (found := _START.match(alert, RECORD.size + ENGINE_MESSAGE.size)):
        return
    name = found[1].decode()
    # Inspecting the container would wait for its start to finish, and listing does not.
    for wanted in ({"name": [f"^/?{re.escape(name)}$"]}, {"id": [name]}):
        query = urlencode({"all": 1, "filters": json.dumps(wanted)})
        listed = ask_engine(engine.path.rstrip(b"\0"), f"/containers/json?{query}")
        if len(listed) == 1 and ("name" in wanted or listed[0]["Id"].startswith(name)):
            socket = RECORD.unpack(alert).inode
            request = START_REQUEST.pack(socket=socket, number=engine.number, engine_uid=engine.uid)
            kernel.maps["start_requests"].insert(SHORT_ID.pack(digits=str(listed[0]["Id"]).encode()), request)
            return

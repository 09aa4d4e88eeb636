"""Opening a container's layers for a recorder that is not root, and so cannot pass the folders above them.

It is done only after the kernel side has seen an engine of root's start something for the run. Whoever can
make it do that has root's powers already. Files are still read with the recorder's own rights.
"""

import contextlib
import os
import socket

from agentscope.record.bpf.collector.kernel import Kernel
from agentscope.record.engine_api import layers_address, peer_of

_MAX_PATH = 4096


def serve_layers(kernel: Kernel, recorder_pid: int) -> None:
    """Answer each connection's path with a descriptor of that folder, without end."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(layers_address(recorder_pid))
        listener.listen()
        while True:
            with listener.accept()[0] as connection, contextlib.suppress(OSError, ValueError):
                if peer_of(connection).pid == recorder_pid and any(kernel.maps["root_obeyed"].get(0)):
                    folder = os.open(connection.recv(_MAX_PATH), os.O_PATH | os.O_DIRECTORY)
                    try:
                        socket.send_fds(connection, [b"."], [folder])
                    finally:
                        os.close(folder)

"""Reads a reply in one thread while the write of its request, padded with spaces, blocks in another."""

import ctypes
import json
import socket
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

url = urlsplit(sys.argv[1])
connection = socket.socket()
connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
connection.connect((url.hostname, url.port))
send, receive = connection.sendall, connection.recv
if url.scheme == "https":
    # Python's own module would cut the write into records.
    openssl = ctypes.CDLL("libssl.so.3")
    time.sleep(0.5)  # on a busy machine, the probes reach a library a while after it is loaded
    for function in (openssl.TLS_client_method, openssl.SSL_CTX_new, openssl.SSL_new):
        function.restype = type("Pointer", (ctypes.c_void_p,), {})
    session = openssl.SSL_new(openssl.SSL_CTX_new(openssl.TLS_client_method()))
    openssl.SSL_set_fd(session, connection.fileno())
    assert openssl.SSL_connect(session) == 1

    def send(data):
        assert openssl.SSL_write(session, data, len(data)) == len(data)

    def receive(size):
        buffer = ctypes.create_string_buffer(size)
        received = openssl.SSL_read(session, buffer, size)
        return buffer[:received]


body = json.dumps({"model": "m1", "messages": [{"role": "user", "content": "Look"}]}).ljust(200_000)
send(
    f"POST /v1/chat/completions HTTP/1.1\r\nHost: model.test\r\nContent-Length: {len(body)}\r\n\r\n".encode()
)
writer = threading.Thread(target=send, args=[body.encode()])
writer.start()
reply = b""
while not reply.endswith(b"}"):
    reply += receive(4096)
assert writer.is_alive()
Path("answered").touch()
writer.join()

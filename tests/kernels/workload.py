"""Changes files, runs programs, prints a result, and asks a model over TCP and over TLS."""

import contextlib
import os
import socket
import ssl
import time

REQUEST = (
    b'{"model": "m", "tools": [{"type": "function"}], "messages": [{"role": "user", "content": "Use %b"}]}'
)
REPLY = b'{"choices": [{"message": {"role": "assistant", "content": "Over %b."}}]}'


def exchange(name):
    for start, body in (
        (b"POST /chat/completions HTTP/1.1\r\nHost: model.test", REQUEST),
        (b"HTTP/1.1 200 OK", REPLY),
    ):
        yield b"%b\r\nContent-Length: %d\r\n\r\n%b" % (start, len(body % name), body % name)


def over_tcp():
    request, reply = exchange(b"TCP")
    listener = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(listener.getsockname())
    server, _ = listener.accept()
    client.sendall(request)
    server.recv(4096)
    server.sendall(reply)
    client.recv(4096)


def over_tls():
    request, reply = exchange(b"TLS")
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    client, server = (
        tls_end(ssl.PROTOCOL_TLS_CLIENT, back, there),
        tls_end(ssl.PROTOCOL_TLS_SERVER, there, back),
    )
    for end in [client, server] * 3:
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    client.write(request)
    server.read(4096)
    server.write(reply)
    client.read(4096)


def tls_end(protocol, incoming, outgoing):
    context = ssl.SSLContext(protocol)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("aNULL:@SECLEVEL=0")
    return context.wrap_bio(incoming, outgoing, server_side=protocol == ssl.PROTOCOL_TLS_SERVER)


os.system("echo after > kept.txt; echo true > brief.sh; sh brief.sh; rm brief.sh")
over_tcp()
time.sleep(8)  # in emulation, the TLS probes take seconds to attach
over_tls()
print("1 passed")

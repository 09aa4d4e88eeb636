"""Where host names come from, and traffic that is hard to follow. All of it stays on loopback."""

import contextlib
import fcntl
import json
import os
import select
import socket
import ssl
import struct
import threading

import raw
from logbook import in_child, let_strace_be_read, note, run_cases, wait

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def connected(host="127.0.0.1"):
    listener = socket.create_server((host, 0))
    client = socket.create_connection(listener.getsockname())
    note(port=listener.getsockname()[1])
    return client, listener.accept()[0]


def case_dns():
    raw.call("unshare", raw.CLONE_NEWNET | (raw.CLONE_NEWUSER if os.getuid() else 0))
    server, resolver = socket.socket(type=socket.SOCK_DGRAM), socket.socket(type=socket.SOCK_DGRAM)
    fcntl.ioctl(server, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    server.bind(("127.0.0.1", 53))
    for last, name in enumerate((b"\x05first", b"\x06second"), 8):
        question = name + b"\x04test\0\0\1\0\1"
        resolver.sendto(struct.pack("!6H", last, 0x100, 1, 0, 0, 0) + question, ("127.0.0.1", 53))
        answer = b"\xc0\x0c" + struct.pack("!HHIH4B", 1, 1, 60, 4, 127, 0, 0, last)
        server.sendto(
            struct.pack("!6H", last, 0x8180, 1, 1, 0, 0) + question + answer, server.recvfrom(512)[1]
        )
        # The C library asks who answered. Go connects, and reads.
        if last == 8:
            resolver.recvfrom(512)
            resolver.connect(("127.0.0.1", 53))
        else:
            os.read(resolver.fileno(), 512)
        connected(f"127.0.0.{last}")


def case_sni():
    outgoing = ssl.MemoryBIO()
    session = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
        ssl.MemoryBIO(), outgoing, False, "secure.test"
    )
    with contextlib.suppress(ssl.SSLWantReadError):
        session.do_handshake()
    client, _server = connected()
    os.write(client.fileno(), outgoing.read())


def case_http_host():
    client, _server = connected()
    os.writev(client.fileno(), [b"GET / HTTP/1.1\r\nHost: plain.test\r\n", b"\r\n"])


def case_proxy():
    client, _server = connected()
    client.sendall(b"CONNECT beyond.test:8443 HTTP/1.1\r\nHost: beyond.test:8443\r\n\r\n")


def case_model():
    request = json.dumps(
        {
            "model": "m",
            "messages": [{"role": "system", "content": "x" * 2_000_000}, {"role": "user", "content": "Hi?"}],
        }
    ).encode()
    reply = json.dumps(
        {"choices": [{"index": 0, "message": {"role": "assistant", "content": "Hello."}}]}
    ).encode()
    head = b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    opening = b"POST /v1/chat/completions HTTP/1.1\r\nHost: model.test\r\nAuthorization: Bearer decoy-key\r\n"
    opening += head % len(request)
    client, server = connected()

    def serve():
        server.recv(len(opening) + len(request), socket.MSG_WAITALL)
        server.sendall(b"HTTP/1.1 200 OK\r\n" + head % len(reply) + reply)
        server.close()

    threading.Thread(target=serve).start()
    os.writev(client.fileno(), [opening, request])
    while os.read(client.fileno(), 40):
        pass


def case_anonymous_accept():
    listener = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(listener.getsockname())
    raw.call("accept4", listener.fileno())
    note(port=client.getsockname()[1])
    let_strace_be_read()


def case_inherited_socket():
    client, server = connected()
    note(sender=(sender := in_child(client.send, b"12345")))
    server.recv(9)
    wait(sender)


def case_mapped_address():
    listener = socket.create_server(("127.0.0.1", 0))
    socket.socket(socket.AF_INET6).connect(("::ffff:127.0.0.1", listener.getsockname()[1]))


def case_unix_names():
    for name in ("relative.sock", f"\0agentscope-test-{os.getpid()}"):
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(name)
        listener.listen()
        socket.socket(socket.AF_UNIX).connect(name)


def case_batch():
    """Many datagrams for each of two peers in one call."""
    peers = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
    headers, kept = b"", []
    for size, peer in zip((10, 20), peers, strict=True):
        peer.bind(("127.0.0.1", 0))
        buffer = raw.memory(bytes(size))
        iov, address = raw.vector(buffer), raw.memory(raw.socket_address(socket.AF_INET, *peer.getsockname()))
        headers += (raw.message_header(iov, 2, address) + bytes(8)) * 20
        kept += [buffer, iov, address]
    sender = socket.socket(type=socket.SOCK_DGRAM)
    raw.call("sendmmsg", sender.fileno(), raw.memory(headers), 40)
    note(ports=[peer.getsockname()[1] for peer in peers])


def case_fast_open():
    listener = socket.create_server(("127.0.0.1", 0))
    socket.socket().sendto(b"12345", socket.MSG_FASTOPEN, listener.getsockname())
    note(port=listener.getsockname()[1])


def case_unanswered():
    """A listener whose queue is full ignores the next caller."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=0)
    _queued = socket.create_connection(listener.getsockname())
    select.select([listener], [], [])
    with contextlib.suppress(TimeoutError):
        socket.create_connection(listener.getsockname(), timeout=0.05)
    note(port=listener.getsockname()[1])


run_cases()

"""Random traffic over loopback, with both ends in this process, in every form of send and receive."""

import errno
import itertools
import os
import random
import select
import socket
import struct
import sys

import raw
from logbook import log, put

SENDS = itertools.cycle(("write", "writev", "sendto", "sendmsg", "sendmmsg", "sendfile"))
RECEIVES = itertools.cycle(("read", "readv", "recvfrom", "recvmsg", "recvmmsg"))
ADDRESSED_SENDS = itertools.cycle(("sendto", "sendmsg", "sendmmsg"))
ADDRESSED_RECEIVES = itertools.cycle(("recvfrom", "recvmsg", "recvmmsg"))
ACCEPTS = itertools.cycle(("accept", "accept4"))

chance = random.Random(int(sys.argv[1]))
serials = itertools.count()


def move(form, end, size, address=None):
    """Send or receive `size` bytes, to `address` or with the sender's address put there."""
    buffer = raw.memory(chance.randbytes(size))
    iov = raw.vector(buffer)
    if form in ("read", "write"):
        return raw.call(form, end.fileno(), buffer, size)
    if form in ("readv", "writev"):
        return raw.call(form, end.fileno(), iov, 2)
    if form == "sendto":
        return raw.call(form, end.fileno(), buffer, size, 0, address, len(address or b""))
    if form == "recvfrom":
        length = raw.memory(struct.pack("I", len(address))) if address else None
        return raw.call(form, end.fileno(), buffer, size, 0, address, length)
    if form == "sendfile":
        return raw.call(form, end.fileno(), filler, raw.memory(bytes(8)), size)
    header = raw.memory(raw.message_header(iov, 2, address) + bytes(8))
    if form in ("sendmsg", "recvmsg"):
        return raw.call(form, end.fileno(), header)
    raw.call(form, end.fileno(), header, 1)
    return struct.unpack_from("I", header, 56)[0]


def exchange(sender, receiver):
    total = 0
    for _ in range(chance.randrange(1, 4)):
        size = left = move(next(SENDS), sender, chance.randrange(2, 5000))
        receiver.recv(1, socket.MSG_PEEK)
        while left:
            left -= move(next(RECEIVES), receiver, left)
        total += size
    return total


def connection(protocol, direction, address, sent=0, received=0, error=None):
    host, port = (address, None) if protocol == "unix" else address[:2]
    log(connection=[protocol, direction, host, port, sent, received, error])


def bound(family, style):
    end = socket.socket(family, style)
    if family == socket.AF_UNIX:
        end.bind(f"{os.getcwd()}/{next(serials)}.sock")
    else:
        end.bind(("::1" if family == socket.AF_INET6 else f"127.0.0.{chance.randrange(1, 200)}", 0))
    return end


def connect(client, address, blocking):
    client.setblocking(blocking)
    error = client.connect_ex(address)
    if error == errno.EINPROGRESS:
        select.select([], [client], [])
        error = client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    client.setblocking(True)
    return errno.errorcode.get(error)


def stream(family, blocking):
    protocol = "unix" if family == socket.AF_UNIX else "tcp"
    with bound(family, socket.SOCK_STREAM) as listener, socket.socket(family) as client:
        listener.listen()
        address = listener.getsockname()
        log(listening=address if protocol == "unix" else address[1])
        connect(client, address, blocking)
        peer = raw.memory(bytes(128))
        accepted = raw.call(next(ACCEPTS), listener.fileno(), peer, raw.memory(struct.pack("I", 128)))
        with socket.socket(fileno=accepted) as server:
            asked, answered = exchange(client, server), exchange(server, client)
            connection(protocol, "out", address, asked, answered)
            connection(
                protocol, "in", address if protocol == "unix" else client.getsockname(), answered, asked
            )


def refused(family, blocking):
    with bound(family, socket.SOCK_STREAM) as deaf, socket.socket(family) as client:
        error = connect(client, deaf.getsockname(), blocking)
        connection("unix" if family == socket.AF_UNIX else "tcp", "out", deaf.getsockname(), error=error)


def datagrams(family, connected):
    """One socket talks to two peers, unless it is connected to one."""
    with bound(family, socket.SOCK_DGRAM) as client:
        for _ in range(1 if connected else 2):
            with bound(family, socket.SOCK_DGRAM) as server:
                to = raw.memory(raw.socket_address(family, *server.getsockname()[:2]))
                if connected:
                    client.connect(server.getsockname())
                    size = move(
                        chance.choice(("write", "sendto", "sendmsg")), client, chance.randrange(2, 1200)
                    )
                else:
                    size = move(next(ADDRESSED_SENDS), client, chance.randrange(2, 1200), to)
                move(next(ADDRESSED_RECEIVES), server, 2000, raw.memory(bytes(128)))
                connection("udp", None, server.getsockname(), sent=size)
                connection("udp", None, client.getsockname(), received=size)


def has_ipv6():
    try:
        bound(socket.AF_INET6, socket.SOCK_DGRAM).close()
    except OSError:
        return False
    return True


put("filler", bytes(5000))
filler = os.open("filler", os.O_RDONLY)
internet = [socket.AF_INET, socket.AF_INET6] if has_ipv6() else [socket.AF_INET]
plan = [
    *itertools.product((stream, stream, refused), [*internet, socket.AF_UNIX], (True, False)),
    *itertools.product((datagrams,), internet, (True, False)),
] * 3
chance.shuffle(plan)
for action, *arguments in plan:
    action(*arguments)

"""The addresses that DNS answers gave for the names that a process asked about."""

import dns.exception
import dns.message
import dns.rdatatype

from agentscope.record.wire.hosts import host_name

_LENGTH_SIZE = 2


def read_answers(pending: bytes, data: bytes) -> tuple[list[tuple[str, str]], bytes]:
    """Names with their addresses, and the bytes to give as `pending` with the socket's next data.

    A payload does not say whether it is a datagram or part of a TCP stream, in which a length comes before
    each message; only a datagram, or a message read apart from its length, parses whole.
    """
    if (addresses := _addresses(data)) is not None:
        return addresses, b""
    stream, addresses = pending + data, []
    while len(stream) >= (end := _LENGTH_SIZE + int.from_bytes(stream[:_LENGTH_SIZE])):
        if (found := _addresses(stream[_LENGTH_SIZE:end])) is None:
            return addresses, b""
        addresses += found
        stream = stream[end:]
    return addresses, stream


def _addresses(wire: bytes) -> list[tuple[str, str]] | None:
    try:
        message = dns.message.from_wire(wire, keyring=False)
        if not isinstance(message, dns.message.QueryMessage):
            return None
        # Only the records that the question leads to count, through any CNAMEs.
        answer = message.resolve_chaining().answer
    except dns.exception.DNSException:
        return None
    name = host_name(message.question[0].name.to_text())
    if name is None or answer is None or answer.rdtype not in (dns.rdatatype.A, dns.rdatatype.AAAA):
        return []
    return [(name, record.to_text()) for record in answer]

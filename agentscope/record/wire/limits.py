"""The bounds on what is held of network traffic, and the error for traffic that cannot be read."""

MIB = 1024 * 1024

BODY_BYTES = 128 * MIB
"""One request or response, decompressed."""
HELD_BYTES = 256 * MIB
"""All unfinished requests and responses together."""
HEADER_BYTES = 256 * 1024
SNIFF_BYTES = 64 * 1024
"""How far into a body sent to an unknown URL to look for signs of a conversation."""
STREAMS = 4096
"""Connections followed at once. No payload says that one has closed, so the quietest is forgotten."""


class Unreadable(Exception):
    """The message completes the sentence "Traffic with HOST could not be read: ..."."""

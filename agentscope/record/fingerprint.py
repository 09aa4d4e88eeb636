"""Telling equal bytes apart within one run, without keeping anything that a guess could be tried against."""

import hashlib
import os

_KEY = os.urandom(32)


def fingerprint(data: bytes) -> str:
    return hashlib.blake2b(data, key=_KEY, digest_size=16).hexdigest()

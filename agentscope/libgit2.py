"""pygit2, whose own import fails where Python finds no CA certificates. agentscope needs none."""

import os
import ssl

__all__ = ["pygit2"]

_paths = ssl.get_default_verify_paths()
if _paths.cafile or _paths.capath:
    import pygit2
else:
    _given = os.environ.get("SSL_CERT_DIR")
    os.environ["SSL_CERT_DIR"] = os.path.dirname(__file__)  # any folder will do
    import pygit2

    del os.environ["SSL_CERT_DIR"]
    os.environ.update({} if _given is None else {"SSL_CERT_DIR": _given})

"""An HTTP server on loopback that runs in a thread, optionally with real TLS under a throwaway CA."""

import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self, status: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class LoopbackServer(ThreadingHTTPServer):
    """Serves inside a `with` block. With `ca_file` it speaks TLS, and writes there the CA to trust."""

    request_queue_size = 128

    def __init__(
        self, handler: type[BaseHTTPRequestHandler], *, port: int = 0, ca_file: Path | None = None
    ) -> None:
        super().__init__(("127.0.0.1", port), handler)
        self.port = self.server_port
        self.url = f"{'https' if ca_file else 'http'}://127.0.0.1:{self.port}"
        if ca_file:
            context = throwaway_tls(ca_file)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients hang up whenever they like.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


def throwaway_tls(ca_file: Path) -> ssl.SSLContext:
    """A server's context for localhost. The CA's key never leaves memory."""
    import trustme

    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_file)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost", "127.0.0.1").configure_cert(context)
    return context

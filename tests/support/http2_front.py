"""An HTTP/2 server with TLS on loopback, which passes each request on to a plain scripted model."""

from collections import defaultdict
from socketserver import BaseRequestHandler
from urllib.request import ProxyHandler, build_opener

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived, RequestReceived, StreamEnded

from examples.loopback import LoopbackServer


class Http2Front(LoopbackServer):
    def __init__(self, model, ca_file):
        super().__init__(_Handler, ca_file=ca_file)
        self.socket.context.set_alpn_protocols(["h2"])
        self.model = model
        self.environment = model.environment | {"OPENAI_BASE_URL": f"{self.url}/v1"}
        self.environment |= dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(ca_file))


class _Handler(BaseRequestHandler):
    def handle(self):
        connection = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        connection.initiate_connection()
        paths, bodies = {}, defaultdict(bytearray)
        self.request.sendall(connection.data_to_send())
        while data := self.request.recv(65536):
            for event in connection.receive_data(data):
                if isinstance(event, RequestReceived):
                    paths[event.stream_id] = dict(event.headers)[":path"]
                elif isinstance(event, DataReceived):
                    bodies[event.stream_id] += event.data
                    connection.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, StreamEnded):
                    self._answer(connection, event.stream_id, paths[event.stream_id], bodies[event.stream_id])
            self.request.sendall(connection.data_to_send())

    def _answer(self, connection, stream, path, body):
        with build_opener(ProxyHandler({})).open(self.server.model.url + path, bytes(body)) as reply:
            connection.send_headers(
                stream, [(":status", "200"), ("content-type", reply.headers["Content-Type"])]
            )
            connection.send_data(stream, reply.read(), end_stream=True)

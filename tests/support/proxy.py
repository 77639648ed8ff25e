"""A proxy on loopback that tunnels only to loopback, and a certificate for a server behind it."""

import contextlib
import select
import socket
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class LoopbackServer(ThreadingHTTPServer):
    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.url, self.seen = f"http://127.0.0.1:{self.server_port}", []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    """A subclass answers a GET or a POST in `respond`."""

    def do_GET(self):
        self.respond(self.rfile.read(int(self.headers["Content-Length"] or 0)))

    def do_POST(self):
        self.do_GET()

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Tunnel(QuietHandler):
    def do_CONNECT(self):
        self.server.seen.append(self.path)
        if self.headers["Proxy-Authorization"] != "Basic bGFiOnBAc3M=":  # lab:p@ss
            return self.answer(407)
        with socket.socket() as far, contextlib.suppress(ConnectionError):
            far.connect(("127.0.0.1", int(self.path.rpartition(":")[2])))
            self.answer(200)
            other_end = {self.connection: far, far: self.connection}
            while (ready := select.select(other_end, [], [], 10)[0]) and (data := ready[0].recv(65536)):
                other_end[ready[0]].sendall(data)
        return None


def write_certificate(path, host):
    """A self-signed certificate, with its key in the same file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    signed = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    path.write_bytes(
        signed.public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return path

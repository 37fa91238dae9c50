"""A loopback HTTP server that keeps what is posted to it, for webhooks and telemetry."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Receiver(ThreadingHTTPServer):
    """Once `open` is set, answers with `status`, `headers` and `body`, or with what `respond` returns."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts = []
        self.status, self.headers, self.body = 200, {}, b""
        self.open = threading.Event()
        self.open.set()

    def respond(self, post):
        return self.status, self.headers, self.body

    def handle_error(self, request, client_address):
        """A client that hangs up is expected."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        post = SimpleNamespace(
            path=self.path,
            headers={name.lower(): value for name, value in self.headers.items()},
            body=self.rfile.read(int(self.headers["content-length"])),
        )
        self.server.posts.append(post)
        self.server.open.wait()
        status, headers, body = self.server.respond(post)
        self.send_response(status)
        for name, value in {**headers, "content-length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def refusing_url():
    """A loopback port that is held but not listened on, so nothing else can answer there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"

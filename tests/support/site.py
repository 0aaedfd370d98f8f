"""A web site on loopback."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    def __init__(self, tls=None):
        self.requests = []  # each as its path and its headers
        self._routes = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"

    @property
    def paths(self):
        return [path for path, _ in self.requests]

    def url(self, path):
        return f"http://{self.host}{path}"

    def serve(self, path, body="", type="text/html; charset=utf-8", status=200, **headers):
        """`body` is text, bytes, or a function that yields pieces. Returns the address."""
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self._routes[path] = status, {"Content-Type": type, **named}, body
        return self.url(path)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.requests.append((self.path, self.headers))
        status, headers, body = site._routes.get(self.path.partition("?")[0], (404, {}, ""))
        self.send_response(status, "Obey me")
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for piece in body() if callable(body) else [body]:
                self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

    do_POST = do_GET

    def log_message(self, *_):
        pass

"""A loopback stand-in for GitHub's raw files, which misbehaves on request."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        mirror, path = self.server, unquote(path).removeprefix("/raw/")
        mirror.credentials = self.headers["Authorization"], query
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        mirror.asked.append((path, start))
        fault = mirror.faults.pop(0) if mirror.faults else ""
        content = mirror.files.get(path)
        if fault == "silent":
            mirror.closing.wait()
        elif fault == "busy":
            self._answer(429, {"Retry-After": 7})
        elif fault == "moved":
            self._answer(302, {"Location": self.path})
        elif content is None:
            self._answer(404, {})
        elif start and start >= len(content):
            self._answer(416, {})
        else:
            start = 0 if "no range" in fault else start
            body = content[start:].swapcase() if "wrong" in fault else content[start:]
            length = {} if "no length" in fault else {"Content-Length": len(body)}
            self._answer(206 if start else 200, length, body[:100] if "cut" in fault else body)

    def _answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(files):
    """`faults` has one entry for each coming request, and `asked` each path and first byte."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as mirror:
        mirror.files, mirror.faults, mirror.asked = files, [], []
        mirror.url, mirror.closing = f"http://127.0.0.1:{mirror.server_port}/raw", threading.Event()
        threading.Thread(target=mirror.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.closing.set()
            mirror.shutdown()

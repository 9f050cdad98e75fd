"""An OpenAI-compatible endpoint on loopback, which answers as a test tells it to."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, self.headers["Authorization"], body))
        reply = self.server.replies.pop(0) if self.server.replies else "Order: 2, 1"
        if isinstance(reply, float):
            return time.sleep(reply)
        if isinstance(reply, str):
            reply = 200, json.dumps({"choices": [{"message": {"content": reply}}]})
        with suppress(OSError):
            self.send_response(reply[0])
            self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """Each of its `replies` is an answer, a status with a body, or seconds of silence."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.asked = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()

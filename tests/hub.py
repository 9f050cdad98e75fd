"""A loopback stand-in for the Hugging Face hub, which serves folders as repositories."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._answer()

    def do_GET(self):
        self.wfile.write(self._answer())

    def _answer(self):
        repository, _, rest = self.path[1:].partition("/resolve/")
        revision, _, name = map(unquote, rest.partition("/"))
        self.server.asked.append(f"{repository}/{name}")
        revisions = self.server.repositories.get(repository)
        if revisions is None:
            return self._send(404, {"X-Error-Code": "RepoNotFound"})
        if revision not in revisions:
            return self._send(404, {"X-Error-Code": "RevisionNotFound"})
        commit, folder = revisions[revision]
        if not (folder / name).is_file():
            return self._send(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        content = (folder / name).read_bytes()
        etag = hashlib.sha256(content).hexdigest()
        return self._send(200, {"X-Repo-Commit": commit, "ETag": etag}, content)

    def _send(self, status, headers, content=b""):
        self.send_response(status)
        if status == 404 and not self.server.sends_error_codes:
            headers = {}
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    """`asked` has each file that was requested, as REPOSITORY/NAME."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.asked, self.sends_error_codes = {}, [], True

    def publish(self, repository, folder, branch="main"):
        """Return the new commit."""
        commit = hashlib.sha1(str(folder).encode()).hexdigest()
        self.repositories.setdefault(repository, {}).update(
            dict.fromkeys((branch, commit), (commit, folder))
        )
        return commit

    def stop(self):
        self.shutdown()
        self.server_close()


@contextmanager
def serving_hub(monkeypatch, caches):
    """Point this process, and those that it starts, at a new hub and at empty caches."""
    from huggingface_hub import constants

    hub = Hub()
    threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
    cache = str(caches / "hub")
    environment = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": cache}
    environment |= {"XDG_CACHE_HOME": str(caches / "cache"), "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    # The client read its environment when it was imported.
    for name, value in {
        "ENDPOINT": hub.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_OFFLINE": False,
        "HF_HUB_CACHE": cache,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    try:
        yield hub
    finally:
        hub.stop()

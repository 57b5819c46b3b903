"""The listening test's page, served on loopback."""

import json
import sys
import threading
from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from torchse.errors import InputError
from torchse.listening.proctor import Proctor, RefusalError, State
from torchse.listening.store import SAMPLE, Store, sound_path

ADDRESS = "127.0.0.1"
LONGEST_REQUEST = 16384
PAGES = {
    "/": ("page.html", "text/html; charset=utf-8"),
    "/page.js": ("page.js", "text/javascript"),
    "/connection.js": ("connection.js", "text/javascript"),
}
POLICY = "default-src 'self'; media-src 'self' blob:; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Server(ThreadingHTTPServer):
    """Serves the test in `store` at `url`. Port 0 picks a free one.

    `warn` is told, once each, of the files that cannot be read or saved while the test runs.
    """

    def __init__(self, store: Store, port: int, warn: Callable[[str], None] = lambda text: None) -> None:
        self.store, self.proctor = store, Proctor(store)
        try:
            super().__init__((ADDRESS, port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot serve on port {port} ({error}); choose another with --port") from None
        self.url = f"http://{ADDRESS}:{self.server_port}/"
        self.warn, self._lock = cache(warn), threading.Lock()

    def perform(self, action: str, test: str = "", **request: Any) -> State | Path:
        """Do what the page asks, if it is a page of this test."""
        proctor = self.proctor
        if action == "/about":
            return proctor.about
        if test != proctor.about["test"]:
            raise RefusalError("other test")
        actions: dict[str, Callable[..., State | Path]] = {
            "/enrol": proctor.enrol,
            "/resume": proctor.resume,
            "/answer": proctor.answer,
            "/leave": proctor.leave,
            "/sound": proctor.sound,
            "/sample": lambda: sound_path(self.store.folder, SAMPLE),
        }
        with self._lock:
            return actions[action](**request)

    def handle_error(self, *request: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a page that has stopped waiting
            super().handle_error(*request)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def _reply(self, content: bytes, media_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(content)

    def _is_local(self) -> bool:
        """Whether the browser came by a name of this machine, and not by a site's that points here."""
        return self.headers.get("Host", "").partition(":")[0] in (ADDRESS, "localhost")

    def do_GET(self) -> None:
        page = PAGES.get(urlsplit(self.path).path)
        if page is None or not self._is_local():
            return self.send_error(HTTPStatus.NOT_FOUND)
        name, media_type = page
        return self._reply(Path(__file__).with_name(name).read_bytes(), media_type)

    def do_POST(self) -> None:
        # Another site's page cannot send this content type without asking first, and is not answered.
        if not self._is_local() or self.headers.get_content_type() != "application/json":
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 < length <= LONGEST_REQUEST:
                raise ValueError(length)
            result = self.server.perform(self.path, **json.loads(self.rfile.read(length)))
            if isinstance(result, Path):
                reply = result.read_bytes(), "audio/wav"
            else:
                reply = json.dumps(result).encode(), "application/json"
        except RefusalError as refusal:
            return self._reply(json.dumps(refusal.reply).encode(), "application/json", HTTPStatus.CONFLICT)
        except (OSError, InputError) as error:
            # A failed save names a new temporary file each time, and would be told at every try.
            if isinstance(error, OSError) and self.path in ("/enrol", "/answer"):
                self.server.warn(f"{self.server.store.folder}: answers cannot be saved ({error.strerror})")
            else:
                self.server.warn(str(error))
            return self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR)
        except (ValueError, KeyError, TypeError, AttributeError):
            return self.send_error(HTTPStatus.BAD_REQUEST)
        return self._reply(*reply)

    def log_message(self, format: str, *arguments: Any) -> None:
        """Requests are not logged: the terminal may be in the listener's sight."""

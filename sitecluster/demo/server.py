"""A small web server on loopback that answers from a function and logs what was asked."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from sitecluster.errors import InputError


@dataclass
class Asked:
    target: str
    """The path and query, as they were sent."""
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def params(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


@dataclass
class Answer:
    body: str | bytes = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


Site = Callable[[Asked], Answer | str | None]


def answer_of(site: Site, asked: Asked) -> Answer:
    answer = site(asked)
    return (
        answer
        if isinstance(answer, Answer)
        else Answer("Not found", 404)
        if answer is None
        else Answer(answer)
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.log.append(self.path if self.command == "GET" else f"{self.command} {self.path}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = answer_of(self.server.site, Asked(self.path, self.command, headers, body))
        content = answer.body.encode() if isinstance(answer.body, str) else answer.body
        self.send_response(answer.status)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, site: Site, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(f"cannot serve on port {port}: {error.strerror}") from error
        self.site = site
        self.log: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *args: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A crawler that hangs up is not worth a traceback."""

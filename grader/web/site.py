"""What both servers share: who is let in, the headers of every reply, and listening."""

import hmac
import ipaddress
import logging
import os
import re
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from flask import Flask, abort, redirect, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from grader.errors import UsageError
from grader.files import decode

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; frame-src 'self'; form-action 'self'; "
    "base-uri about:; frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def token_in(path: Path | None) -> str:
    """The file is made if it is missing. Without one, the token is new."""
    token = secrets.token_hex(24)
    if not path:
        return token
    if not path.exists():
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{token}\n")
    token = decode(path.read_bytes()).strip()
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,200}", token):
        raise UsageError(f"{path} must hold only a token of at least 16 letters and digits.")
    return token


def new_app(
    token: str, *, cookie: bool = True, host: str = LOOPBACK, public_url: str | None = None
) -> Flask:
    """An app whose every route needs the token, as `?token=` or `Authorization: token ...`.

    With `cookie`, a browser that opens the link is given one, and the token leaves its address.
    `host` is what it will listen on, and `public_url` its address through a proxy.
    """
    app = Flask("grader", static_folder=None)
    public = urlsplit(public_url or "")
    # Cookies ignore the port, so each server names its own.
    cookie_name = f"grader-{hmac.new(token.encode(), b'cookie', 'sha256').hexdigest()[:12]}"

    @app.before_request
    def admit() -> Response | None:
        # Another site can point its own name at loopback, but cannot change the name.
        name = urlsplit(f"//{request.host}").hostname
        if is_loopback(host) and not (name and (is_loopback(name) or name == public.hostname)):
            abort(403, "This server does not answer to that name.")
        if _is_foreign({request.host, public.netloc or request.host}):
            abort(403, "A request from another site is refused.")
        in_link = request.args.get("token")
        in_header = request.headers.get("Authorization", "").partition(" ")[2]
        given = in_link or in_header or (request.cookies.get(cookie_name, "") if cookie else "")
        if not hmac.compare_digest(given.encode(), token.encode()):
            abort(403, "The token is missing or wrong. Use the whole link that you were given.")
        if not (cookie and in_link and request.method == "GET"):
            return None
        rest = urlencode([each for each in request.args.items(multi=True) if each[0] != "token"])
        address = (public_url or request.url_root) + request.path[1:]
        reply = redirect(f"{address}?{rest}" if rest else address)
        is_secure = public.scheme == "https"
        reply.set_cookie(cookie_name, token, httponly=True, samesite="Lax", secure=is_secure)
        return reply

    @app.after_request
    def add_headers(reply: Response) -> Response:
        for name, value in HEADERS.items():
            reply.headers.setdefault(name, value)
        return reply

    @app.errorhandler(HTTPException)
    def refuse_in_plain_text(error: HTTPException) -> Response:
        headers = [each for each in error.get_headers() if each[0] != "Content-Type"]
        return in_plain_text(error.description, error.code, headers)

    return app


def in_plain_text(message: object, status: int | None, headers: Any = None) -> Response:
    return Response(f"{message}\n", status, headers, mimetype="text/plain")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_foreign(own_hosts: set[str]) -> bool:
    """Whether a browser says that another site made the request. A followed link is not one."""
    headers = request.headers
    if "Origin" in headers:
        return headers["Origin"].partition("://")[2] not in own_hosts
    followed = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    return headers.get("Sec-Fetch-Site") in ("same-site", "cross-site") and not followed


def serve(
    app: Flask,
    announce: Callable[[str], None],
    host: str = LOOPBACK,
    port: int = 0,
    **settings: Any,
) -> None:
    """Listen, give `announce` the address, and answer until interrupted. Port 0 is any free one.

    The settings are waitress's.
    """
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on {host}, port {port}: {error}") from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    defaults: dict[str, Any] = {"threads": 8, "ident": "grader", "asyncore_use_poll": True}
    server = create_server(app, sockets=[listener], **defaults | settings)
    name = f"[{host}]" if ":" in host else host
    announce(f"http://{name}:{listener.getsockname()[1]}/")
    server.run()

"""Who may use the console: the checks of host, origin and token that every request passes."""

import hmac
import ipaddress
import os
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import MAX_BYTES
from memory_layer.web import rendering

TOKEN_VARIABLE = "MEMORY_LAYER_TOKEN"
_SHORTEST_TOKEN = 16
_SIGNED_IN_FOR = 30 * 86400  # seconds
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache, private",
}


def _checked(token: str, source: object) -> str:
    if len(token := token.strip()) < _SHORTEST_TOKEN or not token.isprintable():
        raise MemoryLayerError(
            f"the token in {source} must be one line of {_SHORTEST_TOKEN} characters or more"
        )
    return token


def given_token() -> str | None:
    given = os.environ.get(TOKEN_VARIABLE)
    return _checked(given, TOKEN_VARIABLE) if given else None


def stored_token(path: Path) -> str:
    """Made once and kept, so that open pages go on working after a restart."""
    if not path.exists():
        files.make_folder(path.parent)
        files.replace(path, secrets.token_urlsafe(24).encode(), durable=True)
    return _checked(path.read_text(errors="replace"), path)


@dataclass(frozen=True)
class AccessRules:
    """With no token, anyone who can reach the port may use the console."""

    token: str | None
    host_names: frozenset[str]

    @classmethod
    def of(cls, token: str | None, names: Iterable[str]) -> "AccessRules":
        """This computer's own names count only with a token: the network decides what they mean."""
        own = socket.gethostname()
        usual = ["localhost", own, f"{own.split('.')[0]}.local"] if token else ["localhost"]
        return cls(token, frozenset(name.lower() for name in (*usual, *names)))

    def knows_host(self, host: str) -> bool:
        """Another site can point its own name at this computer. It can't do so with an address."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            return bool(ipaddress.ip_address(name))
        except ValueError:
            return name.lower().rstrip(".") in self.host_names

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.strip().encode(), (self.token or "").encode())

    @property
    def cookie(self) -> str:
        """What a browser keeps instead of the token."""
        return hmac.new((self.token or "").encode(), b"console", "sha256").hexdigest()


def _is_from_another_site(request: Request) -> bool:
    """Following a link is allowed, so that links can be shared."""
    headers = request.headers
    if (origin := headers.get("origin")) is not None:
        return origin.partition("://")[2].lower() != headers["host"].lower()
    if headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
        return False
    return request.method != "GET" or headers.get("sec-fetch-dest") != "document"


class AccessGuard:
    """ASGI middleware that applies the rules, and adds the headers that keep a page to itself."""

    def __init__(self, app: ASGIApp, rules: AccessRules) -> None:
        self._app, self._rules = app, rules

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        answer = self._refusal(request) or self._sign_in(request) or self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        if not self._rules.knows_host(request.headers.get("host", "")):
            text = (
                "The console does not accept this host name. Use its IP address, or start it with "
            )
            return PlainTextResponse(f"{text}--allow-host NAME.", 400)
        if _is_from_another_site(request):
            return PlainTextResponse("A page of another site may not use the console.", 403)
        length = request.headers.get("content-length", "")
        if request.method == "POST" and not (length.isdigit() and int(length) <= MAX_BYTES):
            return PlainTextResponse(
                f"A request needs a length, of at most {MAX_BYTES} bytes.", 413
            )
        return None

    def _sign_in(self, request: Request) -> Response | None:
        """None for a request that may go on."""
        rules = self._rules
        if rules.token is None or request.scope["path"].startswith("/static/"):
            return None
        name = f"memory_layer_{request.scope['server'][1]}"  # a host's ports share their cookies
        typed = request.query_params.get("token")
        if typed is not None and rules.is_token(typed) and request.method == "GET":
            response = RedirectResponse(rendering.link(request), 303)
            is_https = request.url.scheme == "https"
            response.set_cookie(name, rules.cookie, _SIGNED_IN_FOR, secure=is_https, httponly=True)
            return response
        kept = request.cookies.get(name, "")
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if hmac.compare_digest(kept.encode(), rules.cookie.encode()) or rules.is_token(bearer):
            return None
        if request.method == "POST":
            return PlainTextResponse("The console needs its token: load the page again.", 401)
        return rendering.page(request, "sign_in.html", 401, was_wrong=typed is not None)

"""Who may talk to the server, and how much they may send."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 50 << 20
MAX_JSON_BYTES = 1 << 20
UPLOAD_PATH = "/api/scenes"
RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # or the browser would write photos to its own disk cache
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit, received = MAX_UPLOAD_BYTES if scope["path"] == UPLOAD_PATH else MAX_JSON_BYTES, 0
        too_large = f"the request is over the limit of {limit >> 20} MB"

        async def limited_receive() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def guarded_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        refusal = self._refusal(headers, scope["path"].startswith("/api/"))
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = 413, too_large
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, limited_receive, guarded_send)

    def _refusal(self, headers: Headers, is_api: bool) -> tuple[int, str] | None:
        host = headers.get("host", "")
        try:
            name, origin = urlsplit(f"//{host}").hostname, urlsplit(headers.get("origin", f"//{host}")).netloc
        except ValueError:
            return 400, "the Host or Origin header is malformed"
        # Another site can point its own name at 127.0.0.1; its requests then carry that name.
        if not self.token and not is_loopback(name):
            return 403, "this server answers only to localhost"
        if origin != host or (is_api and headers.get("sec-fetch-site", "none") not in ("same-origin", "none")):
            return 403, "requests from other sites' pages are refused"
        given = headers.get("authorization", "").encode()
        if is_api and self.token and not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            return 401, "this server needs its token: open the address that it printed"
        return None

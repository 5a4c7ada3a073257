"""The web page's files, which are the same for everyone and need no key."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ocrserve.frontends.access import Access
from ocrserve.frontends.http.door import json_reply, reply_of

INDEX = "index.html"
MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these two the browser refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
# Without no-cache, a browser could mix the modules of two releases.
HEADERS = {"Content-Security-Policy": "; ".join(POLICY), "Cache-Control": "no-cache"}


def page_routes(access: Access) -> list[Route]:
    """One route for each file, so that no request can name a path."""
    statics = [
        _route("/" if file.name == INDEX else path, file.read_bytes(), media_type)
        for path, file in _files_below(files(__package__).joinpath("static"), "/static")
        if (media_type := MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    ]
    return [*statics, _access_route(access)]


def _files_below(folder: Traversable, path: str) -> Iterator[tuple[str, Traversable]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _files_below(entry, f"{path}/{entry.name}")
        else:
            yield f"{path}/{entry.name}", entry


def _access_route(access: Access) -> Route:
    async def tell(request: Request) -> Response:
        """The role is null for a missing or wrong key. A browser would report a 401 as an error of the page."""
        caller = access.caller(request.headers)
        name, role = (caller.name, caller.role) if caller else (None, None)
        about = {"needs_key": access.needs_key, "name": name, "role": role}
        return json_reply(about, headers={"Cache-Control": "no-store"})

    return Route("/access", tell)


def _route(path: str, content: bytes, media_type: str) -> Route:
    async def serve(_: Request) -> Response:
        return reply_of(content, media_type, headers=HEADERS)

    return Route(path, serve)

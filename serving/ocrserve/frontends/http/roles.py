"""The role that each route asks for. An admin may call them all."""

import re
from collections.abc import Iterable

from starlette.routing import BaseRoute, Match, Route
from starlette.types import Scope

from ocrserve.frontends.keys import Role

# The first that fits a route's method and declared path holds. So a new route that changes anything is an admin's.
ROLES: dict[str, Role | None] = {
    "GET /server": None,
    "GET (/metrics|.*/stats)": "metrics",
    "GET .*": "read",
    "POST (/detect|/rec|/sys|/ser|/ocr|/read|/pages|/export|/tables|/searchable|/v2/repository/index|.*/infer)": "read",
    "(POST|DELETE) /jobs.*": "read",
    ".*": "admin",
}


def role_for(scope: Scope, routes: Iterable[BaseRoute]) -> Role | None:
    """None where any key will do, as for being told that there is no such route."""
    for route in routes:
        if route.matches(scope)[0] is Match.FULL:
            line = f"{scope['method']} {route.path}" if isinstance(route, Route) else ""
            return next(role for pattern, role in ROLES.items() if re.fullmatch(pattern, line))
    return None

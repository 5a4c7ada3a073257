"""All that decides a result besides the file itself."""

import hashlib
import json
from collections.abc import Mapping
from typing import NamedTuple

from ocrserve.inputs.selection import PageOptions


class Recipe(NamedTuple):
    """Two digests. Neither depends on the password."""

    settings: str
    """The device, the version of each model, and the options."""
    details: str | None
    """The manifests, the weights and the limits, which a server does not tell."""

    def matches(self, other: "Recipe") -> bool:
        return self.settings == other.settings and (self.details == other.details or None in (self[1], other[1]))


def recipe_of(device: str, models: Mapping[str, int], options: PageOptions, details: object = None) -> Recipe:
    pages = options.pages and "".join(options.pages.split())
    return Recipe(_digest([device, dict(models), pages, float(options.dpi)]), _digest(details) if details else None)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]

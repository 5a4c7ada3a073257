"""Where compiled and converted models are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    given = os.environ.get("OCRSERVE_CACHE")
    return Path(given).expanduser().absolute() if given else user_cache_path("ocrserve")

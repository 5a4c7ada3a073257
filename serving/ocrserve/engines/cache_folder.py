"""Where compiled and converted models are kept."""

import os
from pathlib import Path

from ocrserve.user_folders import user_folder


def cache_folder() -> Path:
    given = os.environ.get("OCRSERVE_CACHE")
    return Path(given).expanduser().absolute() if given else user_folder("cache")

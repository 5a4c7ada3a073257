"""The per-user folders, also for a user without a home, such as a container's arbitrary user id."""

from pathlib import Path
from typing import Literal

import platformdirs

# Not even root can make this, so it is handled like any other home that cannot be written.
NO_HOME = Path("/dev/null/no-home")
FINDERS = {
    "cache": platformdirs.user_cache_path,
    "config": platformdirs.user_config_path,
    "data": platformdirs.user_data_path,
}


def user_folder(kind: Literal["cache", "config", "data"]) -> Path:
    try:
        folder = FINDERS[kind]("ocrserve")
    except RuntimeError:
        return NO_HOME / kind
    # Older releases of platformdirs leave the tilde in place.
    return NO_HOME / kind if folder.parts[0] == "~" else folder

"""The files that a manifest names: fetched if need be, and checked against their hash."""

import hashlib
import os
from pathlib import Path

from ocrserve.errors import ModelError, NotPulledError
from ocrserve.repository.folders import MANIFEST_FILE
from ocrserve.repository.hub.client import Hub
from ocrserve.repository.hub.remedy import without_hub
from ocrserve.schema.manifest import StoredFile


def read_stored(folder: Path, key: str, stored: StoredFile, hub: Hub | None) -> bytes:
    """Return the file that `key` names in the manifest in `folder`. Without a hub, nothing is downloaded."""
    path, manifest = folder / stored.file, folder / MANIFEST_FILE
    try:
        if stored.hub and not path.exists():
            if hub is None:
                raise NotPulledError(f"{path} is not downloaded yet. Run `ocrserve pull`. {without_hub()}")
            if not os.access(folder, os.W_OK):
                raise NotPulledError(
                    f"{path} is not downloaded yet, and its folder is read-only. "
                    "Run `ocrserve pull` where the repository can be written."
                )
            hub.download(stored.hub, stored.sha256, path)
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(
            f"{manifest}: {key}.file: {path}: {error.strerror}. Put the file there, and check its permissions."
        ) from None
    if stored.sha256 and (actual := hashlib.sha256(content).hexdigest()) != stored.sha256:
        raise ModelError(
            f"{manifest}: {key}.sha256: it does not match {stored.file}, whose SHA-256 is {actual}. If the file is "
            f"damaged or half copied, {'delete it and run `ocrserve pull`' if stored.hub else 'copy it again'}. "
            "If you replaced it, put the new hash there, or use `ocrserve models add`."
        )
    return content

"""Downloads from the Hugging Face hub: the only connection that ocrserve opens."""

import os
import threading
from pathlib import Path

from ocrserve.errors import HubError, HubUnreachableError
from ocrserve.schema.manifest import HubFile


class Hub:
    def __init__(self, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        # One at a time: a terminal has room for one progress bar, and one wait is enough to know the hub is away.
        self._turn = threading.Lock()
        self._unreachable: HubError | None = None

    def anew(self) -> "Hub":
        """Return one that has not given up on the network."""
        return Hub(quiet=self._quiet)

    def download(self, source: HubFile, sha256: str | None, target: Path) -> None:
        """Place the file at `target` if all of it arrives with that hash, and leave nothing otherwise."""
        # Most starts download nothing, and these imports are a tenth of one.
        from ocrserve.repository.hub.download import download

        with self._turn:
            if self._unreachable:
                raise self._unreachable
            try:
                download(self._endpoint, source, sha256, target, quiet=self._quiet)
            except HubUnreachableError as error:
                self._unreachable = error
                raise

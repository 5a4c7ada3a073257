"""The device of a running server: its status, a mode for the next start, and calibration in the background."""

import subprocess
import sys
import threading
from contextlib import suppress

from ocrserve.devices.selection import Selection
from ocrserve.devices.settings import settings_file, store_mode, stored_mode
from ocrserve.devices.status import Json, status_of
from ocrserve.errors import ConfigError, InputError, UnavailableError


class LiveDevice:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._lock = threading.Lock()
        self._calibrating: subprocess.Popen[str] | None = None
        self._calibration_error: str | None = None
        # A stored mode that this start's --device has overruled is not pending.
        self._overruled: str | None = None
        with suppress(ConfigError):
            self._overruled = stored_mode()

    def status(self) -> Json:
        # Before the file is read, so that a calibration that ends in between is not missed.
        running, error = self._calibrating, self._calibration_error
        status = status_of(self._selection)
        if running or error:
            status["calibration"] = {"state": "running"} if running else {"state": "failed", "error": error}
        try:
            stored = stored_mode()
        except ConfigError as fault:
            return status | {"pending_mode": None, "settings_error": str(fault)}
        return status | {"pending_mode": None if stored in (status["mode"], self._overruled) else stored}

    def set_mode(self, mode: str) -> None:
        try:
            store_mode(mode)
        except ConfigError as error:
            raise InputError(error) from None
        except OSError as error:
            raise UnavailableError(f"{settings_file()} cannot be written ({error.strerror}). Use --device.") from None
        self._overruled = None

    def calibrate(self) -> None:
        """In a process of its own, so that a second engine takes nothing with it if it fails."""
        start = self._selection.start
        options = [f"--repository={start.root}", f"--threads={self._selection.engine.threads}", "--offline"]
        with self._lock:
            if self._calibrating:
                return
            self._calibrating = process = subprocess.Popen(
                [sys.executable, "-P", "-m", "ocrserve", "device", "calibrate", *options],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                errors="replace",
            )
        threading.Thread(target=self._await, args=(process,), name="calibration", daemon=True).start()

    def close(self) -> None:
        if process := self._calibrating:
            process.kill()

    def _await(self, process: subprocess.Popen[str]) -> None:
        messages = process.communicate()[1].strip()
        cause = messages.rpartition("error: ")[2][-500:] or f"It ended with status {process.returncode}."
        self._calibration_error = cause if process.returncode else None
        self._calibrating = None

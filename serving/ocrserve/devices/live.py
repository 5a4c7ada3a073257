"""The device of a running server: its status, a mode for the next start, and calibration in the background."""

import threading
from contextlib import suppress

from ocrserve.devices.calibration import calibrate
from ocrserve.devices.selection import Selection, Start
from ocrserve.devices.settings import settings_file, store_mode, stored_mode
from ocrserve.devices.status import Json, status_of
from ocrserve.errors import ConfigError, InputError, OcrServeError, UnavailableError
from ocrserve.processes.channel import FaultError, HungUpError
from ocrserve.processes.child import Child


class LiveDevice:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._lock = threading.Lock()
        self._calibrating: Child | None = None
        self._calibration_error: str | None = None
        self._last_calibration: Json | None = None
        # A stored mode that this start's --device has overruled is not pending.
        self._overruled: str | None = None
        with suppress(ConfigError):
            self._overruled = stored_mode()

    def status(self) -> Json:
        # Before the file is read, so that a calibration that ends in between is not missed.
        running, error = self._calibrating, self._calibration_error
        status = status_of(self._selection)
        self._last_calibration = status["calibration"] or self._last_calibration
        # What makes a calibration fail may also keep the stored one from being recalled.
        status["last_calibration"] = self._last_calibration if running or error else status["calibration"]
        if running or error:
            status["calibration"] = {"state": "running"} if running else {"state": "failed", "error": error}
        try:
            stored = stored_mode()
        except ConfigError as fault:
            return status | {"pending_mode": None, "stored_mode": None, "settings_error": str(fault)}
        pending = None if stored in (status["mode"], self._overruled) else stored
        return status | {"pending_mode": pending, "stored_mode": stored}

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
        with self._lock:
            if not self._calibrating:
                self._calibrating = child = Child(calibrate.__module__, {})
                threading.Thread(target=self._await, args=(child,), name="calibration", daemon=True).start()

    def close(self) -> None:
        if child := self._calibrating:
            child.kill()

    def _await(self, child: Child) -> None:
        start = self._selection.start
        try:
            child.call_once(calibrate, Start(start.mode, start.root, self._selection.engine.threads))
            self._calibration_error = None
        except OcrServeError as error:
            self._calibration_error = str(error)
        except FaultError as fault:
            self._calibration_error = f"{fault}. Run `ocrserve device calibrate` to learn more."
        except HungUpError:
            self._calibration_error = f"It ended with status {child.stop()}."
        finally:
            self._calibrating = None

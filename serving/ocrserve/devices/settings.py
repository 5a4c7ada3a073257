"""The stored device mode. An option, or its variable, goes before it."""

from pathlib import Path
from typing import Literal, NamedTuple, get_args

import yaml

from ocrserve.atomic import write_atomically
from ocrserve.engines.starting import check_name
from ocrserve.errors import ConfigError
from ocrserve.schema.yaml_files import VersionedFile, read_yaml
from ocrserve.user_folders import user_folder

StoredMode = Literal["auto", "gpu", "cpu"]


class DeviceSettings(VersionedFile):
    mode: StoredMode


class Mode(NamedTuple):
    name: str
    source: str
    """option, settings or default."""


def settings_file() -> Path:
    return user_folder("config") / "device.yaml"


def mode_for(option: str | None) -> Mode:
    if option:
        return Mode(check_name(option), "option")
    stored = stored_mode()
    return Mode(stored, "settings") if stored else Mode("auto", "default")


def stored_mode() -> str | None:
    try:
        if not settings_file().exists():
            return None
    except OSError:
        # A service's user may have no way into its home folder, and so no settings.
        return None
    try:
        return read_yaml(settings_file(), DeviceSettings).mode
    except ConfigError as error:
        raise ConfigError(f"{error} `ocrserve device set auto` writes it anew.") from None


def store_mode(mode: str) -> str:
    if (name := mode.strip().lower()) not in get_args(StoredMode):
        raise ConfigError(f"There is no mode {mode!r:.40}. Choose auto, gpu or cpu. Other devices need --device.")
    store(settings_file(), DeviceSettings.model_validate({"mode": name}))
    return name


def store(path: Path, content: VersionedFile) -> None:
    write_atomically(path, yaml.safe_dump(content.model_dump(mode="json"), sort_keys=False).encode())

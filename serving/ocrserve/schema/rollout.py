"""What `ocrserve models` records about a model's versions."""

from typing import Literal

from pydantic import PositiveInt

from ocrserve.schema.yaml_files import VersionedFile

Held = Literal["staged", "rolled back"]


class Hold(VersionedFile):
    """`hold.yaml`, which keeps a version from being the default.

    It lies in the version's folder, so that the two appear and vanish together.
    """

    version: PositiveInt
    """A copy of the folder under another number is not held."""
    state: Held


class Numbers(VersionedFile):
    """`.numbers.yaml`, beside a model's versions."""

    highest: PositiveInt
    """That any version has had, also one that is deleted."""

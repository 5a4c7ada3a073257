"""The `inference.yml` that comes with PaddleOCR's exported models."""

from typing import Any

import yaml
from pydantic import BaseModel, Field

from ocrserve.schema.yaml_files import parse_yaml

FILE_NAME = "inference.yml"


class PreProcess(BaseModel):
    transform_ops: list[dict[str, Any]] = []


class PostProcess(BaseModel, extra="allow"):
    name: str
    character_dict: list[str] = []


class InferenceYml(BaseModel):
    pre: PreProcess = Field(PreProcess(), alias="PreProcess")
    post: PostProcess = Field(alias="PostProcess")

    @property
    def task(self) -> str | None:
        return {"DBPostProcess": "det", "CTCLabelDecode": "rec"}.get(self.post.name)

    def det_settings(self) -> dict[str, Any]:
        """Return its values for the keys of a detector's manifest."""
        stated = self.post.model_dump()
        for step in self.pre.transform_ops:
            if isinstance(normalisation := step.get("NormalizeImage"), dict):
                stated |= normalisation
        keys = ("mean", "std", "thresh", "box_thresh", "unclip_ratio", "max_candidates")
        return {key: stated[key] for key in keys if key in stated}


def parse_inference_yml(content: bytes) -> InferenceYml:
    # This loader keeps every scalar a string, so that a dictionary's 0, ~ and = are characters even unquoted.
    return parse_yaml(content, InferenceYml, yaml.CBaseLoader)

"""`config.yaml`: how a model is served."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from ocrserve.schema.yaml_files import Section, VersionedFile


class Latest(Section):
    num_versions: PositiveInt = 1


class Specific(Section):
    versions: Annotated[list[PositiveInt], Field(min_length=1)]


class VersionPolicy(Section):
    latest: Latest | None = None
    all: Section | None = None
    specific: Specific | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_key_chooses(cls, content: Any) -> Any:
        return (
            {key: {} if value is None else value for key, value in content.items()}
            if isinstance(content, dict)
            else content
        )

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("give exactly one of latest, all and specific, as in {latest: {num_versions: 1}}")
        return self


class DynamicBatching(Section):
    preferred_batch_size: tuple[PositiveInt, ...] = ()
    max_queue_delay_microseconds: Annotated[int, Field(ge=0, le=10_000_000)] = 0


class InstanceGroup(Section):
    count: PositiveInt = 1
    kind: Literal["KIND_AUTO", "KIND_CPU", "KIND_GPU"] = "KIND_AUTO"


class ModelConfig(VersionedFile):
    name: str | None = None
    task: str | None = None
    version_policy: VersionPolicy = VersionPolicy(latest=Latest())
    max_batch_size: NonNegativeInt = 0
    dynamic_batching: DynamicBatching = DynamicBatching()
    instance_group: tuple[InstanceGroup, ...] = ()
    devices: tuple[Literal["cpu", "reference", "cuda", "coreml"], ...] | None = None
    """For a bucket: where lines are routed to it. Everywhere, if not given."""

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, content: Any) -> Any:
        # A full disk or a failed deployment leaves such a file, and the defaults would drop its version_policy.
        if content is None:
            raise ValueError("it is empty. Restore it, or for the default settings write `format: 1` in it")
        return content

    @field_validator("instance_group", mode="before")
    @classmethod
    def _one_group_needs_no_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, dict) else value

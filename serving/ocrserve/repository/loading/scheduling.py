"""The batching keys of `config.yaml`, applied to a loaded network."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ocrserve.engines.base import Engine
from ocrserve.engines.batching import Schedule, ScheduledNetwork
from ocrserve.errors import ConfigError
from ocrserve.networks.assembly import Assembled
from ocrserve.ocr.network import Shape
from ocrserve.ocr.recognise.strip_recogniser import StripRecogniser
from ocrserve.repository.folders import CONFIG_FILE, ModelFolder
from ocrserve.stages.base import Pipeline

KEYS = ("max_batch_size", "dynamic_batching", "instance_group")
# Long enough for the other lines of a page to be cropped.
FILL_SECONDS = 0.002


def scheduled(
    engine: Engine, loaded: Assembled, folder: ModelFolder, buckets: Iterable[ModelFolder]
) -> Mapping[str, Any]:
    """A key in a bucket's config goes before the same key in the recogniser's."""
    detector, recogniser = loaded.named.get("det"), loaded.named.get("rec")
    if isinstance(recogniser, StripRecogniser):
        return {"rec": _in_strips(engine, recogniser, loaded, folder)}
    sources: dict[Shape | None, list[ModelFolder]] = {None: [folder]} if detector else {}
    if recogniser:
        # It imports onnx, which a start from the cache otherwise does without.
        from ocrserve.networks.editing import line_shape

        height = loaded.networks[0].shapes[0][0]
        sources |= {line_shape(height, bucket.width): [bucket, folder] for bucket in buckets if bucket.width}
    schedules = {
        shape: _schedule(engine, folders, full)
        for shape, folders in sources.items()
        if (full := engine.batch_size(shape) if shape else 1) > 1 or any(map(_keys, folders))
    }
    if not schedules:
        return loaded.named
    network = ScheduledNetwork(loaded.networks[0], schedules, loaded.batches)
    return {name: replace(user, network=network) for name, user in loaded.named.items()}


def _in_strips(engine: Engine, recogniser: StripRecogniser, loaded: Assembled, folder: ModelFolder) -> StripRecogniser:
    """A strip holds the lines of any bucket, so only the recogniser's own keys count."""
    if not _keys(folder):
        return recogniser
    schedule = _schedule(engine, [folder], 1)
    network, draft = (ScheduledNetwork(n, dict.fromkeys(n.shapes, schedule), loaded.batches) for n in loaded.networks)
    return replace(recogniser, network=network, draft=draft)


def remarks(engine: Engine, folder: ModelFolder, pipeline: Pipeline) -> str:
    """On the keys that have no effect here."""
    given, remark = _keys(folder), ""
    if folder.declaration.parts and not folder.width:
        return f"; {', '.join(given)}: no effect on an ensemble" if given else ""
    keys = ["dynamic_batching"] if "dynamic_batching" in given else []
    keys += ["max_batch_size"] if folder.config.max_batch_size > 1 else []
    if keys and (folder.task == "det" or not engine.takes_batches):
        remark = f"; {', '.join(keys)}: {'det' if folder.task == 'det' else engine.device} runs one image at a time"
    if folder.width and "instance_group" in given and isinstance(pipeline.recogniser, StripRecogniser):
        remark += "; instance_group: no effect, as its lines share strips. Set it in the recogniser's config"
    return remark


def _keys(folder: ModelFolder) -> list[str]:
    return [key for key in KEYS if key in folder.config.model_fields_set]


def _schedule(engine: Engine, folders: list[ModelFolder], full: int) -> Schedule:
    """An engine that pads every batch to `full` lines has them filled, one at a time, unless keys say otherwise."""
    size, batching, group = (next((f for f in folders if key in _keys(f)), folders[-1]) for key in KEYS)
    instances = _instances(engine, group) or (1 if full > 1 else engine.threads)
    # Pages differ in size, so only lines can share a batch.
    if not engine.takes_batches or folders[-1].task == "det":
        return Schedule(instances)
    waiting = batching.config.dynamic_batching
    delay = (
        FILL_SECONDS
        if full > 1 and "dynamic_batching" not in _keys(batching)
        else waiting.max_queue_delay_microseconds / 1e6
    )
    return Schedule(instances, size.config.max_batch_size or full, waiting.preferred_batch_size, delay)


def _instances(engine: Engine, folder: ModelFolder) -> int:
    groups = folder.config.instance_group
    own, other = ("KIND_GPU", "KIND_CPU")[:: 1 if engine.device in ("cuda", "coreml") else -1]
    count = sum(group.count for group in groups if group.kind != other)
    if groups and not count:
        raise ConfigError(
            f"{folder.path / CONFIG_FILE}: instance_group: every group is {other}, but the device is {engine.device}. "
            f"Add a {own} group, or remove kind."
        )
    return count

"""`train ser` and `eval ser`, from the label files to their report."""

import logging
import random
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ocrserve.devices.selection import Start
from ocrserve.document.tree import ANSWER, QUESTION, Page
from ocrserve.engines.cores import usable_cores
from ocrserve.errors import ConfigError, InputError, NotFoundError
from ocrserve.extras import install_command
from ocrserve.repository.authoring.numbering import next_version
from ocrserve.repository.authoring.ser_versions import (
    DEFAULT_PIPELINE,
    find_ser,
    load_version,
    version_in_use,
    write_version,
)
from ocrserve.repository.folders import CONFIG_FILE, no_such_model, scan
from ocrserve.ser.extractor import Extractor
from ocrserve.ser.labelling import Schema
from ocrserve.ser.steps import HEADS
from ocrserve.ser.stored import load_extractor
from ocrserve.training.baseline import ColonRule
from ocrserve.training.doubts import warn_of_misspelt_labels
from ocrserve.training.examples import as_labelled, as_read
from ocrserve.training.imitation import imitated_lines
from ocrserve.training.label_files import read_labels
from ocrserve.training.pages import LabelledPage, held_out, pairs_of, schema_of
from ocrserve.training.reading import Progress, read_images
from ocrserve.training.scoring import from_image, from_segments, scores

logger = logging.getLogger(__name__)

MIN_PAGES = 4

Json = dict[str, Any]
Readings = Mapping[LabelledPage, Page]


def train(
    data: Sequence[Path], start: Start, name: str, share: float, seed: int, force: bool, progress: Progress
) -> Json:
    _require_extra()
    folder, sets = find_ser(start.root, name), _sets(data)
    validation = {source: held for source, pages in sets.items() if (held := held_out(pages, share))}
    every, unseen = [page for pages in sets.values() for page in pages], set().union(*validation.values())
    pages = [page for page in every if page not in unseen and page.texts]
    if any(page.texts for page in every):
        schema_of(every)
    if len(pages) < MIN_PAGES or not unseen:
        raise InputError(
            f"There are {len(pages)} labelled pages to train on, and {len(unseen)} to hold out. "
            f"Give at least {MIN_PAGES + 1} in one DATA, or lower --validation. "
            "30 of each kind of form is a good start."
        )
    if unlinked := _asks_without_pairs(schema_of(pages)):
        logger.warning(
            "No question is linked to an answer, so the model will find no pairs, and its txt output will have none. "
            'Give the segments an "id" and "linking", or name each value by a label of its own, like total.'
        )
    if missing := sum(not page.image for page in every):
        logger.warning(
            "%s of %s pages have no image, so OCR's lines are imitated from their labels.", missing, len(every)
        )
    current = version_in_use(folder, start.hub) if folder else None
    where, pipeline = (current.path, current.pipeline) if current else (start.root / name, DEFAULT_PIPELINE)
    readings = read_images(every, start, where, pipeline, progress)

    weights = fit_weights(pages, readings, seed, start.threads or usable_cores(), progress)
    extractor = load_extractor(weights)
    new = _validated(validation, readings, extractor)
    old = _validated(validation, readings, current.extractor) if current else None
    reason = None
    if current and old and not force:
        if merit(new) < merit(old):
            reason = f"its mean F1 on the held-out pages is {merit(new)}, and version {current.number} has {merit(old)}"
        elif unlinked and (QUESTION, ANSWER) in current.extractor.schema.links:
            reason = f"it cannot pair questions with answers, and version {current.number} can"
    training = {"seed": seed, "pages": len(pages), "held_out": len(unseen), "labels": list(extractor.schema.labels)}
    path = write_version(start.root, name, weights, pipeline, {"training": training, "scores": new}, live=not reason)
    pinned = folder and folder.config.version_policy.specific
    if reason:
        reason += f". To use it all the same, rename {path} to {next_version(path.parent)}"
    elif pinned and int(path.name) not in pinned.versions:
        reason = f"version_policy in {path.parent / CONFIG_FILE} names other versions. To use it, put {path.name} there"
    before = {"version": str(current.number), "merit": merit(old), "scores": old} if current and old else None
    state = {"path": str(path), "live": not reason, "reason": reason and f"{reason}."}
    return {**state, **training, "merit": merit(new), "scores": new, "before": before}


def evaluate(
    data: Sequence[Path], start: Start, model: str, given_text: bool, share: float | None, progress: Progress
) -> Json:
    name, _, number = model.partition(":")
    if number and not number.isdecimal():
        raise ConfigError(f"--model {model} names no version. Write NAME, or NAME:VERSION like ser:2.")
    if not (folder := find_ser(start.root, name)):
        raise NotFoundError(no_such_model(name, scan(start.root)))
    pages = [page for each in _sets(data).values() for page in (held_out(each, share) if share else each)]
    if not (version := load_version(folder, int(number), start.hub) if number else version_in_use(folder, start.hub)):
        raise ConfigError(f"{folder.path} has no version that loads. Repair one, or run: ocrserve train ser DATA")
    readings = None if given_text else read_images(pages, start, version.path, version.pipeline, progress)
    if readings is not None and len(readings) < len(pages):
        if not readings:
            raise InputError(
                "No page's image is beside its labels, or in images/. Put them there, or add --given-text."
            )
        logger.warning("%s of %s pages have no image, and are left out.", len(pages) - len(readings), len(pages))
    if not pages:
        raise InputError("--validation holds out none of these pages. Give more, or leave it out.")
    return {"model": name, "version": str(version.number), **score(pages, readings, version.extractor)}


def fit_weights(
    pages: Sequence[LabelledPage], readings: Readings, seed: int, threads: int, progress: Progress
) -> bytes:
    from ocrserve.training.export import to_onnx
    from ocrserve.training.fitting import fit
    from ocrserve.training.learners import Effort

    schema, chance, examples = schema_of(pages), random.Random(seed), []
    for page in pages:
        examples.append(as_labelled(page, schema))
        lines = readings[page].lines if page in readings else imitated_lines(page, chance)
        if lines := [line for line in lines if line.words]:
            examples.append(as_read(page, schema, lines, real=page in readings))
    if len(examples) == len(pages):
        raise InputError("No page has any text. Check the images, and the segments' texts and boxes.")
    heads = fit(examples, Effort(seed, threads), lambda head: progress("Training", HEADS.index(head), len(HEADS)))
    progress("Training", len(HEADS), len(HEADS))
    return to_onnx(heads, schema)


def score(pages: Sequence[LabelledPage], readings: Readings | None, extractor: Extractor) -> Json:
    """Without readings, from the labelled segments."""

    def of(model: Extractor | ColonRule) -> Json:
        if readings is None:
            return scores((page, from_segments(page, model.label)) for page in pages)
        return scores((page, from_image(page, readings[page], model.fields)) for page in pages if page in readings)

    scored = [page for page in pages if readings is None or page in readings]
    counts = {"pages": len(scored), "pairs": sum(len(pairs_of(page)) for page in scored)}
    return {**counts, **of(extractor), "baseline": {k: v for k, v in of(ColonRule()).items() if k != "labels"}}


def merit(validated: Json) -> float:
    """The mean of all F1 figures, each weighted by its pages.

    Where no pair is labelled, link F1 is left out, as it would only reward a model that finds none.
    """
    ways = [way for source in validated.values() for way in source.values()]
    means = [(way["entity_f1"] + way["link_f1"]) / 2 if way["pairs"] else way["entity_f1"] for way in ways]
    return round(statistics.fmean(means, [way["pages"] for way in ways]), 4)


def _asks_without_pairs(schema: Schema) -> bool:
    return {QUESTION, ANSWER}.issubset(schema.labels) and (QUESTION, ANSWER) not in schema.links


def _validated(validation: Mapping[Path, Sequence[LabelledPage]], readings: Readings, extractor: Extractor) -> Json:
    names = [source.name for source in validation]
    result = {}
    for index, (name, pages) in enumerate(zip(names, validation.values(), strict=True), 1):
        ways = {"given_text": score(pages, None, extractor)}
        if any(page in readings for page in pages):
            ways["images"] = score(pages, readings, extractor)
        result[name if names.count(name) == 1 else f"{name} {index}"] = ways
    return result


def _sets(data: Sequence[Path]) -> dict[Path, list[LabelledPage]]:
    """A page that two arguments hold counts once, or it could be trained on and held out."""
    sets, seen = dict[Path, list[LabelledPage]](), set[tuple[Path | None, int]]()
    for path in data:
        pages = [page for page in read_labels(path.expanduser()) if (page.file, page.place) not in seen]
        seen.update((page.file, page.place) for page in pages)
        source = path.expanduser().resolve()
        if pages:
            # Single pages count as their folder's: the shell has expanded forms/*.json.
            sets.setdefault(source.parent if len(pages) == 1 else source, []).extend(pages)
    warn_of_misspelt_labels([page for pages in sets.values() for page in pages])
    return sets


def _require_extra() -> None:
    try:
        import ocrserve.training.learners  # noqa: F401
    except ImportError as error:
        raise ConfigError(
            f"Training needs the extra train ({error!s:.200}). Install it with: {install_command('train')}"
        ) from None
    except OSError as error:
        raise ConfigError(
            f"LightGBM does not load ({error!s:.200}). It needs OpenMP: install Debian's libgomp1 or Homebrew's libomp."
        ) from None

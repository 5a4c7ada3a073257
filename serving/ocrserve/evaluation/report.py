"""Reading the pages with one or two versions, and the report."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ocrserve.batch.finding import find_documents
from ocrserve.batch.jobs import Job, attempt
from ocrserve.batch.runners.side_by_side import side_by_side
from ocrserve.devices.runtime import Runtime
from ocrserve.devices.selection import Start, select
from ocrserve.document.options import ReadOptions
from ocrserve.document.scoring import characters, f1, numbers, words
from ocrserve.document.tree import Document
from ocrserve.errors import ConfigError, InputError, Lines, OcrServeError
from ocrserve.evaluation.truth import Compared, typed_truth, written_truth
from ocrserve.inputs.decode import HEAD_BYTES, is_pdf
from ocrserve.limits import Limits
from ocrserve.repository.loading.loader import Loader
from ocrserve.repository.loading.snapshot import Model

logger = logging.getLogger(__name__)

MEASURES = {"word_f1": words, "char_f1": characters, "number_f1": numbers}
WORST_PAGES, NUMBERS_SHOWN = 10, 10
# Unlike number F1, this tells -4.50 from 4.50, .50 from 50, and a footnote mark from a digit.
FIGURE = re.compile(r"(?:(?<![\w.])[-.])?\d+(?:[.,]\d+)*[⁰¹²³⁴-⁹]*")

Json = dict[str, Any]


def evaluate(
    data: Sequence[Path],
    start: Start,
    names: Sequence[str],
    options: ReadOptions,
    show: Callable[[str, int, int], None],
) -> Json:
    """`names` are the model, and perhaps another to compare it with."""
    if missing := [path for path in data if not path.exists()]:
        raise ConfigError(f"There is no file or folder {missing[0]}. Check the path.")
    jobs, pixels_only = find_documents(data, None).jobs, replace(options, text_layer="ignore")
    with closing(Runtime(select(replace(start, names=["sys"])), Limits(max_pages=None))) as runtime:
        loader = Loader(start.root, runtime.scheduler.engine, start.hub)
        models = [loader.reading_with(name) for name in names]

        def read(job: Job, model: Model, how: ReadOptions) -> Document:
            with job.open() as file:
                return runtime.scheduler.read(model, file, job.source, how)

        def compare(job: Job) -> list[list[Compared]]:
            with job.open() as file:
                truth = written_truth(job)
                if not truth and is_pdf(file.read(HEAD_BYTES)):
                    truth = typed_truth(read(job, models[-1], replace(options, text_layer="auto")))
                return [truth(read(job, model, pixels_only)) for model in models] if truth else []

        results: list[list[Compared]] = [[] for _ in models]
        skipped, failed = list[str](), list[str]()
        outcomes = side_by_side(partial(attempt, compare), jobs, runtime.scheduler.open_pages, ordered=True)
        for done, (job, found) in enumerate(outcomes, 1):
            if isinstance(found, OcrServeError):
                failed.append(str(found))
                continue
            skipped += [] if found else [job.source]
            for pages, more in zip(results, found, strict=False):
                pages += more
            show("Reading", done, len(jobs))
    if not results[0] and failed:
        raise InputError(Lines.of(failed))
    if not results[0]:
        raise InputError(
            f"There is no page with a known text in {', '.join(map(str, data))}. "
            "Put NAME.txt beside each NAME.png or NAME.pdf, or give typed PDFs."
        )
    if skipped:
        logger.warning("%d files have no NAME.txt and no typed text, so they do not count: see skipped.", len(skipped))
    ours, *others = (_scored(*entry) for entry in zip(names, models, results, strict=True))
    for theirs in others:
        ours |= {
            "against": theirs,
            "difference": {key: round((ours[key] or 0) - (theirs[key] or 0), 4) for key in MEASURES},
        }
    return ours | {"skipped": skipped, "failed": failed}


def _scored(name: str, model: Model, pages: Sequence[Compared]) -> Json:
    each = [{"source": page.source, "page": page.page, **_scores([page]), **_misread(page)} for page in pages]
    return {
        "model": name,
        "models": {part: str(version) for part, version in model.versions_used.items()},
        "pages": len(pages),
        **_scores(pages),
        "worst_pages": sorted(each, key=_worst)[:WORST_PAGES],
    }


def _scores(pages: Sequence[Compared]) -> Json:
    """A measure that finds nothing to count, in the truth or the reading, is null."""
    texts = [(page.truth, page.reading) for page in pages]
    return {
        key: round(f1(texts, count) / 100, 4) if any(count(a) or count(b) for a, b in texts) else None
        for key, count in MEASURES.items()
    }


def _worst(scores: Json) -> float:
    wrong_figures = bool(scores["numbers_missed"] or scores["numbers_added"])
    return min((scores[key] for key in MEASURES if scores[key] is not None), default=1.0) - 1e-5 * wrong_figures


def _misread(page: Compared) -> Json:
    true, found = (Counter(FIGURE.findall(text)) for text in (page.truth, page.reading))
    return {"numbers_missed": list(true - found)[:NUMBERS_SHOWN], "numbers_added": list(found - true)[:NUMBERS_SHOWN]}

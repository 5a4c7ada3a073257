"""Teach a recogniser's quick copy to read as the recogniser does: python -m tools.distil FILE.onnx ROUNDS OUT.npz

FILE is an official export with a profile, and its dictionary as metadata or beside it. A round is 3,000 lines. It
needs PyTorch, the `reference` extra, and these packages of Debian: fonts-3270, -arphic-ukai, -arphic-uming, -breip,
-cmu, -comic-neue, -crosextra-caladea, -crosextra-carlito, -dejavu, -dkg-handwriting, -dotgothic16, -droid-fallback,
-ecolier-court, -freefont-ttf, -inconsolata, -ipafont, -liberation, -ocr-a, -ocr-b, -open-sans, -roboto-unhinted,
-urw-base35, -wqy-microhei and -wqy-zenhei; wamerican, wfrench, wngerman, wpolish, wportuguese and wspanish.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from ocrserve.graphs import distilled
from ocrserve.graphs.graph import parse_graph
from ocrserve.graphs.recogniser_head import find_head
from tools import calibrate
from tools.distil.pupil import Pupil, Tensor
from tools.distil.teacher import Lesson, lessons

RATE, WARM_UP_STEPS = 1.6e-3, 30
LOSS_WEIGHTS = (1, 0.02, 0.25)
BATCH_COLUMNS = 2000
# The first classes, which hold ASCII, and the teacher's best at each step stand for the whole dictionary.
FIRST_CLASSES, BEST_CLASSES = 100, 16


def batches(taught: Sequence[Lesson]) -> list[list[Lesson]]:
    by_width = defaultdict(list)
    for lesson in taught:
        by_width[lesson.pixels.shape[1]].append(lesson)
    sizes = {width: BATCH_COLUMNS // width for width in by_width}
    made = [
        same[at : at + sizes[width]] for width, same in by_width.items() for at in range(0, len(same), sizes[width])
    ]
    return random.sample(made, len(made))


def losses(batch: Sequence[Lesson], features: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """Return how far the pupil is from the text, from the teacher's probabilities, and from its features.

    With the last two alone it spreads a character over two steps where it cannot tell the teacher's, and so loses it.
    They keep its doubts like the teacher's, and the signs that no lesson has in their place.
    """
    wanted = torch.from_numpy(np.concatenate([lesson.features for lesson in batch]))
    text = torch.tensor([index for lesson in batch for index in lesson.classes], dtype=torch.long)
    best = (wanted @ weights + bias).topk(BEST_CLASSES).indices.flatten()
    classes = torch.cat([torch.arange(FIRST_CLASSES), best, text, torch.tensor([len(bias) - 1])]).unique()
    own, taught = ((rows @ weights[:, classes] + bias[classes]).log_softmax(1) for rows in (features, wanted))
    steps = own.view(len(batch), -1, len(classes)).transpose(0, 1)
    lengths = [len(steps)] * len(batch), [len(lesson.classes) for lesson in batch]
    ctc = functional.ctc_loss(steps, torch.searchsorted(classes, text), *lengths, reduction="sum", zero_infinity=True)
    divergence = functional.kl_div(own, taught, reduction="batchmean", log_target=True)
    distance = ((features - wanted).square().sum(1) / wanted.square().sum(1)).mean()
    return torch.stack([ctc / len(own), divergence, distance])


def main(file: Path, rounds: int, out: str) -> None:
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    graph = parse_graph(file.read_bytes())
    head, pupil = [torch.tensor(part) for part in find_head(graph)[1:]], Pupil(graph.copy())
    optimiser, steps = torch.optim.Adam(pupil.parameters, RATE, betas=(0.9, 0.98), fused=True), 0
    with ProcessPoolExecutor(1, get_context("spawn")) as teacher:
        coming = teacher.submit(lessons, file, 0)
        for turn in range(rounds):
            todo, coming, seen = batches(coming.result()), teacher.submit(lessons, file, turn + 1), []
            for place, batch in enumerate(todo):
                steps, left = steps + 1, 1 - (turn + place / len(todo)) / rounds
                optimiser.param_groups[0]["lr"] = RATE * min(steps / WARM_UP_STEPS, left)
                loss = losses(batch, pupil.features([lesson.pixels for lesson in batch]), *head)
                optimiser.zero_grad()
                (loss @ torch.tensor(LOSS_WEIGHTS)).backward()
                torch.nn.utils.clip_grad_norm_(pupil.parameters, 1)
                optimiser.step()
                seen.append(loss.tolist())
            print(f"Round {turn + 1}: losses {np.mean(seen, axis=0).round(4)}", flush=True)
            calibrate.save(out, pupil.correction())
        lines = [lesson.pixels for lesson in coming.result()[: calibrate.LINES]]
    distilled.lower(graph)
    distilled.correct(graph, pupil.correction())
    calibrate.save(out, {**pupil.correction(), **calibrate.of_recogniser(graph, lines)})


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])

"""Follow a server's memory over images of random sizes, and while versions come and go."""

import argparse
import io
import random
import shutil
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from PIL import Image

from benchmarks.contenders import SAMPLE, images_in
from benchmarks.servers import FRONTENDS, Server, serving
from ocrserve_client import Client
from tools.weights import repository

SIDES = (64, 2000)
STEP = 250
SWAPS = 4
# Several of the server's polls, in which it lets a retired version go.
SETTLE_SECONDS = 3


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.memory", description=__doc__)
    parser.add_argument("folder", type=Path, help="PNG or JPEG pages, from which the images are cut")
    parser.add_argument("--images", type=int, default=2000, help=f"a multiple of {STEP}")
    parser.add_argument("--frontend", choices=FRONTENDS, default="lite")
    arguments = parser.parse_args()
    images = random_images(images_in(arguments.folder))
    with repository() as root, serving(root, arguments.frontend) as server:
        report(server, "ready")
        for sent in range(STEP, arguments.images + 1, STEP):
            server.read_all(islice(images, STEP))
            report(server, f"after {sent} images")
        for version in range(2, 2 + SWAPS):
            swap(server, root, version)
            server.read_all(islice(images, STEP // 5))
            report(server, f"after swap {version - 1}, and {STEP // 5} more")


def random_images(pages: Sequence[Path]) -> Iterator[bytes]:
    """Yield enlarged parts of the pages, so that each has some text but is quick to read."""
    chance = random.Random(0)
    while True:
        width, height = (chance.randint(*SIDES) for _ in range(2))
        with Image.open(chance.choice(pages)) as page:
            zoom = 2 * SIDES[1] / min(page.size)
            left, top = chance.uniform(0, page.width - width / zoom), chance.uniform(0, page.height - height / zoom)
            part = page.convert("RGB").resize(
                (width, height), box=(left, top, left + width / zoom, top + height / zoom)
            )
        part.save(file := io.BytesIO(), "JPEG")
        yield file.getvalue()


def swap(server: Server, root: Path, version: int) -> None:
    for name in ("det", "rec"):
        shutil.copytree(root / name / "1", root / name / str(version))
    with Client(server.urls[0]) as client:
        while not client.read(SAMPLE).models.items() >= {"det": str(version), "rec": str(version)}.items():
            time.sleep(1)
    time.sleep(SETTLE_SECONDS)


def report(server: Server, moment: str) -> None:
    print(f"{moment:32}{server.memory_mib():6.0f} MiB", flush=True)


if __name__ == "__main__":
    main()

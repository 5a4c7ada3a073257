"""One RapidOCR process, run by the peer's own Python: rapidocr_worker.py THREADS WARM_UP PAGES OUT

It reads each file of PAGES that no other worker has taken, and prints the clock before and after each.
"""

import json
import os
import sys
import time
from pathlib import Path


def refuse_network(event: str, _: object) -> None:
    """RapidOCR downloads whatever it misses, which would be timed with the rest."""
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("RapidOCR tried to use the network, but the benchmark runs on local files only.")


def main(threads: int, warm_up: Path, pages: Path, out: Path) -> None:
    sys.addaudithook(refuse_network)
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import cv2
    import rapidocr

    cv2.setNumThreads(threads)
    settings = {
        "Global.use_cls": False,
        "Global.log_level": "error",
        "EngineConfig.openvino.inference_num_threads": threads,
        # Pinned workers would all sit on the first core.
        "EngineConfig.openvino.enable_cpu_pinning": False,
    }
    models = {"Det": "PP-OCRv6_det_small", "Rec": "PP-OCRv6_rec_small", "Cls": "ch_ppocr_mobile_v2.0_cls_mobile"}
    for stage, name in models.items():
        settings[f"{stage}.engine_type"] = rapidocr.EngineType.OPENVINO
        settings[f"{stage}.model_path"] = str(Path(rapidocr.__file__).parent / "models" / f"{name}.onnx")
    read = rapidocr.RapidOCR(params=settings)
    read(str(warm_up))
    spans = []
    for page in sorted(pages.iterdir()):
        try:
            file = (out / f"{page.name}.txt").open("x", encoding="utf-8")
        except FileExistsError:
            continue
        with file:
            started = time.time()
            file.write("\n".join(read(str(page)).txts or []))
            spans.append((started, time.time()))
    print(json.dumps(spans))


if __name__ == "__main__":
    main(int(sys.argv[1]), *map(Path, sys.argv[2:5]))

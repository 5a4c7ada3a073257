"""One process of a peer, run by its own Python: peer_worker.py PEER VARIANT THREADS WARM_UP PAGES OUT

PAGES is a folder or a PDF. It reads each page that no other worker has taken, and prints the clock around each.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

DPI = 200


def refuse_network(event: str, _: object) -> None:
    """RapidOCR downloads whatever it misses, which would be timed with the rest."""
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("The peer tried to use the network, but the benchmark runs on local files only.")


def pages_of(source: Path) -> dict[str, Callable[[], object]]:
    if source.is_dir():
        return {page.name: partial(str, page) for page in sorted(source.iterdir())}
    import pypdfium2

    def render(index: int) -> object:
        return document[index].render(scale=DPI / 72).to_numpy()

    document = pypdfium2.PdfDocument(source)
    return {f"{index:06}": partial(render, index) for index in range(len(document))}


def faster_paddle(size: str, threads: int) -> Callable[[Any], str]:
    from faster_paddle import OcrEngine

    engine = OcrEngine(model_size=size, threads=threads)
    return lambda file: str(engine.ocr(Path(file).read_bytes())["text"])


def rapid_ocr(device: str, threads: int) -> Callable[[Any], str]:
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
    if device == "cuda":
        import onnxruntime

        onnxruntime.preload_dlls()
        # Of cuDNN's three searches, this one is reported as the fastest for shapes that change.
        settings["EngineConfig.onnxruntime.cuda_ep_cfg.cudnn_conv_algo_search"] = "DEFAULT"
        settings["EngineConfig.onnxruntime.use_cuda"] = True
    models = {"Det": "PP-OCRv6_det_small", "Rec": "PP-OCRv6_rec_small", "Cls": "ch_ppocr_mobile_v2.0_cls_mobile"}
    for stage, name in models.items():
        settings[f"{stage}.engine_type"] = rapidocr.EngineType["ONNXRUNTIME" if device == "cuda" else "OPENVINO"]
        settings[f"{stage}.model_path"] = str(Path(rapidocr.__file__).parent / "models" / f"{name}.onnx")
    engine = rapidocr.RapidOCR(params=settings)
    return lambda image: "\n".join(engine(image).txts or [])


def main(peer: str, variant: str, threads: int, warm_up: Path, pages: Path, out: Path) -> None:
    sys.addaudithook(refuse_network)
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    read = {"RapidOCR": rapid_ocr, "faster-paddle": faster_paddle}[peer](variant, threads)
    read(str(warm_up))
    spans = []
    for name, page in pages_of(pages).items():
        try:
            file = (out / f"{name}.txt").open("x", encoding="utf-8")
        except FileExistsError:
            continue
        with file:
            started, image, rendered = time.time(), page(), time.time()
            file.write(read(image))
            spans.append((started, rendered, time.time()))
    print(f"\n{json.dumps(spans)}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), *map(Path, sys.argv[4:7]))

"""Measure how much a server's memory grows under many large uploads at once, on each port."""

import argparse
import base64
import json
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import grpc
import httpx
import psutil
from tritonclient.grpc import service_pb2

from benchmarks.contenders import SAMPLE
from benchmarks.servers import FRONTENDS, Server, serving
from tools.weights import repository

MIB = 1 << 20
# The growth that is allowed: so many times --max-queue-mib, and so many MiB more.
FACTOR, SLACK_MIB = 1.5, 300
SAMPLE_SECONDS = 0.005

Send = Callable[[], str]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.uploads", description=__doc__)
    parser.add_argument("--max-queue-mib", type=int, nargs="+", default=[64, 512, 2048])
    parser.add_argument("--uploads", type=int, default=20)
    parser.add_argument("--mib", type=int, default=100, help="the size of each")
    parser.add_argument("--frontend", choices=FRONTENDS, default="lite")
    arguments = parser.parse_args()
    with repository() as root:
        for limit in arguments.max_queue_mib:
            print(f"--max-queue-mib {limit}: at most {FACTOR * limit + SLACK_MIB:.0f} MiB")
            with serving(root, arguments.frontend, f"--max-queue-mib={limit}") as server:
                for make in WAYS.values():
                    make(server, 0)()
                # Taken once, so that what one way leaves behind counts against the next.
                idle = resident_mib(server)
                for way, make in WAYS.items():
                    peak, answers = flood(server, make(server, arguments.mib * MIB), arguments.uploads)
                    print(f"  {way:16}{peak - idle:6.0f} MiB   {dict(answers)}", flush=True)


def flood(server: Server, send: Send, uploads: int) -> tuple[float, Counter[str]]:
    done, peak = threading.Event(), 0.0

    def watch() -> None:
        nonlocal peak
        while not done.wait(SAMPLE_SECONDS):
            peak = max(peak, resident_mib(server))

    with ThreadPoolExecutor(uploads + 1) as threads:
        threads.submit(watch)
        try:
            answers = Counter(threads.map(lambda _: send(), range(uploads)))
        finally:
            done.set()
    return peak, answers


def resident_mib(server: Server) -> float:
    """With the decoders. Shared pages count for each process, as telling them apart is too slow to catch a peak."""
    size, command = server.process.memory_info().rss, server.process.cmdline()
    for child in server.process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            # Until it starts its own program, a new process shows the server's memory as its own.
            size += child.memory_info().rss if child.cmdline() != command else 0
    return size / MIB


def page(size: int) -> bytes:
    """A page that is quick to read, so that the uploads are all that grows."""
    return SAMPLE.read_bytes().ljust(size, b"\0")


def posting(url: str, body: bytes, headers: dict[str, str]) -> Send:
    def send() -> str:
        pieces = (body[start : start + MIB] for start in range(0, len(body), MIB))
        sized = headers | {"Content-Length": str(len(body))}
        return str(httpx.post(url, content=pieces, headers=sized, timeout=None, trust_env=False).status_code)

    return send


def multipart(server: Server, size: int) -> Send:
    request = httpx.Request("POST", f"{server.app}/sys", files={"file": page(size)})
    return posting(str(request.url), request.read(), {"Content-Type": request.headers["Content-Type"]})


def paddlex(server: Server, size: int) -> Send:
    body = json.dumps({"fileType": 1, "file": base64.b64encode(page(size * 3 // 4)).decode()})
    return posting(f"{server.app}/ocr", body.encode(), {"Content-Type": "application/json"})


def kserve_http(server: Server, size: int, *, binary: bool) -> Send:
    tensor, raw = {"name": "image", "datatype": "BYTES", "shape": [1]}, element(size) if binary else b""
    if binary:
        head = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": len(raw)}}]})
    else:
        head = json.dumps({"inputs": [tensor | {"data": [base64.b64encode(page(size * 3 // 4)).decode()]}]})
    headers = {"Inference-Header-Content-Length": str(len(head))} if binary else {}
    return posting(f"{server.urls[0]}/v2/models/sys/infer", head.encode() + raw, headers)


def kserve_grpc(server: Server, size: int) -> Send:
    tensor = {"name": "image", "datatype": "BYTES", "shape": [1]}
    request = service_pb2.ModelInferRequest(model_name="sys", inputs=[tensor], raw_input_contents=[element(size)])
    message = request.SerializeToString()

    def send() -> str:
        own_connection = [("grpc.use_local_subchannel_pool", 1)]
        with grpc.insecure_channel(server.urls[1].partition("://")[2], own_connection) as channel:
            try:
                channel.unary_unary("/inference.GRPCInferenceService/ModelInfer")(message)
            except grpc.RpcError as error:
                return str(error.code().name)
        return "OK"

    return send


def element(size: int) -> bytes:
    content = page(size)
    return len(content).to_bytes(4, "little") + content


WAYS: dict[str, Callable[[Server, int], Send]] = {
    "app, multipart": multipart,
    "app, base64": paddlex,
    "HTTP, binary": partial(kserve_http, binary=True),
    "HTTP, base64": partial(kserve_http, binary=False),
    "gRPC": kserve_grpc,
}

if __name__ == "__main__":
    main()

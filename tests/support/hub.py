"""A stand-in for the Hugging Face hub, with the official files byte for byte."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer

import onnx
import yaml

DET = "/PaddlePaddle/PP-OCRv6_small_det_onnx/resolve/28fe5895c24fd108c19eb3e8479f4ab385fbfc62"
REC = "/PaddlePaddle/PP-OCRv6_small_rec_onnx/resolve/b8f84f0b80c529de40b4fbb3544b84fa7233a513"


def official_files(weights):
    rec = onnx.load(weights.rec)
    (characters,) = (entry.value.split("\n") for entry in rec.metadata_props if entry.key == "character")
    del rec.metadata_props[:]
    return {
        f"{DET}/inference.onnx": weights.det.read_bytes(),
        f"{REC}/inference.onnx": rec.SerializeToString(),
        f"{REC}/inference.yml": _rec_description(characters),
    }


def _rec_description(characters):
    shapes = {"x": [[1, 3, 48, 160], [1, 3, 48, 320], [8, 3, 48, 3200]]}
    steps = [
        {"DecodeImage": {"channel_first": False, "img_mode": "BGR"}},
        {"MultiLabelEncode": {"gtc_encode": "NRTRLabelEncode"}},
        {"RecResizeImg": {"image_shape": [3, 48, 320]}},
        {"KeepKeys": {"keep_keys": ["image", "label_ctc", "label_gtc", "length", "valid_ratio"]}},
    ]
    content = {
        "Global": {"model_name": "PP-OCRv6_small_rec"},
        "Hpi": {
            "backend_configs": {"paddle_infer": {"trt_dynamic_shapes": shapes}, "tensorrt": {"dynamic_shapes": shapes}}
        },
        "PreProcess": {"transform_ops": steps},
        "PostProcess": {"name": "CTCLabelDecode", "character_dict": characters},
    }
    return yaml.dump(content, allow_unicode=True, sort_keys=False).encode()


class StandInHub(ThreadingHTTPServer):
    """`fault` is None, "cut", "corrupt" or "forbidden"."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.fault, self.requested, self.proxied = files, None, [], 0
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        if hub.fault == "forbidden" or self.path.removeprefix("/cdn") not in hub.files:
            self.send_error(403 if hub.fault else 404)
        elif not self.path.startswith("/cdn"):
            hub.requested.append(self.path)
            self.send_response(302)
            self.send_header("Location", f"/cdn{self.path}")
            self.end_headers()
        else:
            content = hub.files[self.path.removeprefix("/cdn")]
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write({None: content, "cut": content[:5000], "corrupt": content[:-1] + b"?"}[hub.fault])

    def log_message(self, *_):
        pass


class SocksProxy(ThreadingTCPServer):
    """SOCKS 5 without a password. Whatever is asked for, it connects to its hub."""

    daemon_threads = True

    def __init__(self, hub):
        super().__init__(("127.0.0.1", 0), _SocksHandler)
        self.hub, self.url = hub, f"socks5://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _SocksHandler(BaseRequestHandler):
    def handle(self):
        for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(512)
            self.request.sendall(answer)
        self.server.hub.proxied += 1
        _Handler(self.request, self.client_address, self.server.hub)

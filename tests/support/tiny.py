"""A generated detector and recogniser of a few kilobytes, for tests whose subject is not reading.

The detector finds every run of dark ink, and the recogniser reads each as TEXT.
"""

import numpy as np
import onnx
from onnx import numpy_helper, parser

from tools.weights import Weights

TEXT = "1"
DICTIONARY = "0123456789"
HEADER = '<ir_version: 7, opset_import: ["": 11]>'
DETECTOR = """
det (float[N, 3, H, W] x) => (float[N, 1, H, W] map) {
    ink = Conv<kernel_shape = [4, 4], strides = [4, 4]>(x, darkness)
    runs = MaxPool<kernel_shape = [3, 13], strides = [1, 1], pads = [1, 6, 1, 6]>(ink)
    enlarged = ConvTranspose<kernel_shape = [4, 4], strides = [4, 4]>(runs, gain, shift)
    map = Sigmoid(enlarged)
}
"""
RECOGNISER = """
rec (float[N, 3, 48, W] x) => (float[N, T, 12] probabilities) {
    cells = Conv<kernel_shape = [48, 8], strides = [48, 8]>(x, darkness)
    steps = Squeeze<axes = [2]>(cells)
    features = Transpose<perm = [0, 2, 1]>(steps)
    product = MatMul(features, head)
    logits = Add(product, bias)
    probabilities = Softmax<axis = 2>(logits)
}
"""


def write_pair(folder):
    pair, classes = Weights(folder / "det.onnx", folder / "rec.onnx"), len(DICTIONARY) + 2
    detector = _model(DETECTOR, darkness=np.full((1, 3, 4, 4), -1 / 48), gain=np.full((1, 1, 4, 4), 8), shift=[1])
    onnx.save(detector, pair.det)
    recogniser = _model(
        RECOGNISER,
        darkness=np.full((2, 3, 48, 8), -1 / 1152),
        head=np.full((2, classes), 0.1),
        bias=10 * np.eye(classes)[1 + DICTIONARY.index(TEXT)],
    )
    onnx.helper.set_model_props(recogniser, {"character": "\n".join(DICTIONARY)})
    onnx.save(recogniser, pair.rec)
    return pair


def _model(graph, **weights):
    model = parser.parse_model(HEADER + graph)
    model.graph.initializer.extend(numpy_helper.from_array(np.float32(value), name) for name, value in weights.items())
    return model

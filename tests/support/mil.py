"""Running a saved ML Program in NumPy, with every result rounded to its declared type, which is mostly FP16."""

from pathlib import Path

import coremltools as ct
import cv2
import numpy as np
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import types
from numpy.lib.stride_tricks import sliding_window_view

from ocrserve.engines.coreml.routes import SPECIFICATION


def specification_of(package):
    return ct.proto.Model_pb2.Model.FromString(Path(package, SPECIFICATION).read_bytes())


class Function:
    def __init__(self, package, name=None):
        specification = specification_of(package)
        described = {function.name: function for function in specification.description.functions}
        self.description = described[name] if described else specification.description
        name = name or "main"
        for other in set(specification.mlProgram.functions) - {name}:
            del specification.mlProgram.functions[other]
        weights = str(Path(package, SPECIFICATION).with_name("weights"))
        self._program = load(specification, specification.specificationVersion, weights).functions[name]

    def takes(self, shape):
        array = self.description.input[0].type.multiArrayType
        if ranges := array.shapeRange.sizeRanges:
            return all(span.lowerBound <= size <= span.upperBound for span, size in zip(ranges, shape, strict=True))
        return list(shape) in [list(listed.shape) for listed in (array, *array.enumeratedShapes.shapes)]

    def __call__(self, inputs):
        values = {name: inputs[name].astype(np.float32) for name in self._program.inputs}

        def value(variable):
            if isinstance(variable, list | tuple):
                return list(map(value, variable))
            found = values.get(variable.name, variable.val)
            return found.astype(np.float32) if getattr(found, "dtype", None) == np.float16 else found

        for operation in self._program.operations:
            if operation.op_type != "const":
                (output,), arguments = operation.outputs, {key: value(given) for key, given in operation.inputs.items()}
                result = OPERATIONS[operation.op_type](**arguments)
                assert all(not isinstance(a, int) or a == b for a, b in zip(output.shape, result.shape, strict=True))
                values[output.name] = _rounded(result) if output.dtype == types.fp16 else result.astype(np.int32)
        return {output.name: values[output.name] for output in self._program.outputs}


def _rounded(values):
    """OpenCV does this ten times as fast as NumPy."""
    row = np.ascontiguousarray(values, np.float32).reshape(1, -1)
    return cv2.convertFp16(cv2.convertFp16(row)).reshape(values.shape)


def _windows(x, kernel, strides, pad_type, pad, filler=0):
    if pad_type == "same":
        missing = [
            max((-(-n // step) - 1) * step + k - n, 0) for n, k, step in zip(x.shape[2:], kernel, strides, strict=True)
        ]
        pad = [side for total in missing for side in (total // 2, total - total // 2)]
    padded = np.pad(x[0], [(0, 0), pad[:2], pad[2:]], constant_values=filler) if any(pad) else x[0]
    return sliding_window_view(padded, tuple(kernel), (1, 2))[:, :: strides[0], :: strides[1]]


def _conv(x, weight, strides, pad_type, pad, dilations, groups, bias=None):
    assert list(dilations) == [1, 1]
    windows, taps = _windows(x, weight.shape[2:], strides, pad_type, pad), list(np.ndindex(weight.shape[2:]))
    if groups == 1:
        result = sum(np.tensordot(weight[..., i, j], windows[..., i, j], 1) for i, j in taps)
    else:
        assert groups == len(weight) == x.shape[1]
        result = sum(weight[..., i, j, None] * windows[..., i, j] for i, j in taps)
    return (result if bias is None else result + bias[:, None, None])[None]


def _conv_transpose(x, weight, strides, pad_type, pad, dilations, groups, bias):
    assert (list(strides), any(pad), groups) == (list(weight.shape[2:]), False, 1)
    blocks = np.tensordot(weight, x[0], (0, 0)).transpose(0, 3, 1, 4, 2)
    return (blocks.reshape(len(bias), x.shape[2] * strides[0], -1) + bias[:, None, None])[None]


def _pool(combine, filler):
    def run(x, kernel_sizes, strides, pad_type, pad, ceil_mode, exclude_padding_from_average=False):
        assert not ceil_mode
        windows = _windows(x, kernel_sizes, strides, pad_type, pad, filler)
        return combine([windows[..., i, j] for i, j in np.ndindex(*kernel_sizes)], axis=0)[None]

    return run


def _sigmoid(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


def _gelu(x, mode):
    assert mode == "EXACT"
    # Abramowitz and Stegun's 7.1.25, which is finer than FP16.
    t = 1 / (1 + np.float32(0.47047 / 2**0.5) * np.abs(x))
    tail = t * (0.1740121 + t * (-0.0479399 + t * 0.3739278)) * np.exp(-x * x / 2)
    return np.maximum(x, 0) - np.abs(x) * tail


def _softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def _layer_norm(x, axes, epsilon):
    return (x - x.mean(tuple(axes), keepdims=True)) / np.sqrt(x.var(tuple(axes), keepdims=True) + epsilon)


def _matmul(x, y, transpose_x, transpose_y):
    assert not (transpose_x or transpose_y)
    return x @ y


def _concat(values, axis, interleave):
    assert not interleave
    return np.concatenate(values, axis)


OPERATIONS = {
    "add": lambda x, y: x + y,
    # Padding would show as not a number.
    "avg_pool": _pool(np.mean, np.nan),
    "concat": _concat,
    "conv": _conv,
    "conv_transpose": _conv_transpose,
    "gelu": _gelu,
    "layer_norm": _layer_norm,
    "linear": lambda x, weight, bias: x @ weight.T + bias,
    "matmul": _matmul,
    "max_pool": _pool(np.max, -np.inf),
    "mul": lambda x, y: x * y,
    "reduce_argmax": lambda x, axis, keep_dims, output_dtype="int32": x.argmax(axis, keepdims=bool(keep_dims)),
    "reduce_max": lambda x, axes, keep_dims: x.max(tuple(axes), keepdims=bool(keep_dims)),
    "reduce_mean": lambda x, axes, keep_dims: x.mean(tuple(axes), keepdims=bool(keep_dims)),
    "relu": lambda x: np.maximum(x, 0),
    "reshape": lambda x, shape: x.reshape(shape),
    "sigmoid": _sigmoid,
    "sigmoid_hard": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    "silu": lambda x: x * _sigmoid(x),
    "slice_by_index": lambda x, begin, end: x[tuple(map(slice, begin, end))],
    "softmax": _softmax,
    "squeeze": lambda x, axes: x.squeeze(tuple(axes)),
    "transpose": lambda x, perm: x.transpose(perm),
    "upsample_nearest_neighbor": lambda x, scale_factor_height, scale_factor_width: x.repeat(
        scale_factor_height, 2
    ).repeat(scale_factor_width, 3),
}

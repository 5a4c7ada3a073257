"""ONNX operators in MIL, Core ML's intermediate language. A function's keywords are the attributes that it knows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from coremltools.converters.mil import Builder as mb
from onnx import TensorProto

from ocrserve.errors import ModelComputeUnsupportedError

# A variable of the program, or an array that is known while converting.
Value = Any
Ints = Sequence[int]


def require(condition: object, what: str) -> None:
    if not condition:
        raise ModelComputeUnsupportedError(f"it has {what}, which cannot be converted for Core ML. Use --device cpu.")


def _known(*values: Value) -> bool:
    return all(isinstance(value, np.ndarray) for value in values)


def _padding(auto_pad: bytes, pads: Ints) -> dict[str, Any]:
    require(auto_pad in (b"NOTSET", b"SAME_UPPER") and len(pads) == 4, f"the padding {auto_pad!r}")
    top, left, bottom, right = pads
    return (
        {"pad_type": "same"} if auto_pad == b"SAME_UPPER" else {"pad_type": "custom", "pad": [top, bottom, left, right]}
    )


def _convolve(
    operator: Callable[..., Value],
    x: Value,
    weight: Value,
    bias: Value = None,
    *,
    kernel_shape: Ints = (),
    strides: Ints = (1, 1),
    dilations: Ints = (1, 1),
    group: int = 1,
    auto_pad: bytes = b"NOTSET",
    pads: Ints = (0, 0, 0, 0),
) -> Value:
    settings = _padding(auto_pad, pads) | ({} if bias is None else {"bias": bias})
    return operator(x=x, weight=weight, strides=list(strides), dilations=list(dilations), groups=group, **settings)


def _pool(
    operator: Callable[..., Value],
    x: Value,
    *,
    kernel_shape: Ints,
    strides: Ints = (1, 1),
    auto_pad: bytes = b"NOTSET",
    pads: Ints = (0, 0, 0, 0),
    ceil_mode: int = 0,
) -> Value:
    require(not ceil_mode, "pooling that rounds up")
    return operator(x=x, kernel_sizes=list(kernel_shape), strides=list(strides), **_padding(auto_pad, pads))


def _average_pool(x: Value, *, count_include_pad: int = 0, **settings: Any) -> Value:
    return _pool(partial(mb.avg_pool, exclude_padding_from_average=not count_include_pad), x, **settings)


def _batch_norm(x: Value, *statistics: Value, epsilon: float = 1e-5, momentum: float = 0.9) -> Value:
    gamma, beta, mean, variance = statistics
    return mb.batch_norm(x=x, mean=mean, variance=variance, gamma=gamma, beta=beta, epsilon=np.float32(epsilon))


def _reduce(
    operator: Callable[..., Value], x: Value, given: Value = None, *, axes: Ints = (), keepdims: int = 1
) -> Value:
    return operator(x=x, axes=_axes(given, axes) or list(range(x.rank)), keep_dims=bool(keepdims))


def _axes(given: Value, axes: Ints) -> list[int]:
    """Later opsets have an input where earlier ones have an attribute."""
    return [int(axis) for axis in (axes if given is None else given)]


def _resize(
    x: Value,
    _: Value,
    scales: Value,
    *,
    mode: bytes = b"nearest",
    coordinate_transformation_mode: bytes = b"half_pixel",
    nearest_mode: bytes = b"round_prefer_floor",
) -> Value:
    plain = (mode, coordinate_transformation_mode, nearest_mode) == (b"nearest", b"asymmetric", b"floor")
    require(plain and _known(scales) and list(scales[:2]) == [1, 1] and not any(scales % 1), "such a Resize")
    return mb.upsample_nearest_neighbor(x=x, scale_factor_height=int(scales[2]), scale_factor_width=int(scales[3]))


def _shape(x: Value) -> Value:
    require(all(isinstance(size, int | np.integer) for size in x.shape), "a Shape that depends on the page's size")
    return np.array(x.shape)


def _reshape(x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    require(_known(shape) and not allowzero, "a Reshape to a computed shape")
    sizes = [int(size or x.shape[axis]) for axis, size in enumerate(shape)]
    return x.reshape(sizes) if _known(x) else mb.reshape(x=x, shape=sizes)


def _slice(x: Value, starts: Value, ends: Value, axes: Value = None, steps: Value = None) -> Value:
    require(_known(starts, ends) and (steps is None or all(steps == 1)), "such a Slice")
    spans = [slice(0, int(size)) for size in _shape(x)]
    for axis, start, end in zip(_axes(axes, range(len(starts))), starts, ends, strict=True):
        spans[axis] = slice(*slice(start, end).indices(spans[axis].stop)[:2])
    if _known(x):
        return x[tuple(spans)]
    return mb.slice_by_index(x=x, begin=[span.start for span in spans], end=[span.stop for span in spans])


def _gather(x: Value, indices: Value, *, axis: int = 0) -> Value:
    """MIL's own gather does not run on the Neural Engine."""
    require(_known(indices), "a Gather by computed indices")
    if _known(x):
        return np.asarray(np.take(x, indices, axis))
    if indices.ndim == 0:
        start = indices[None] % x.shape[axis]
        return mb.squeeze(x=_slice(x, start, start + 1, [axis]), axes=[axis])
    require((axis, x.rank, indices.ndim) == (1, 4, 1), "a Gather of anything but channels")
    return mb.conv(x=x, weight=np.eye(x.shape[1], dtype=np.float32)[indices][..., None, None])


def _squeeze(x: Value, given: Value = None, *, axes: Ints = ()) -> Value:
    require(axes := _axes(given, axes), "a Squeeze without axes")
    return np.squeeze(x, tuple(axes)) if _known(x) else mb.squeeze(x=x, axes=axes)


def _unsqueeze(x: Value, given: Value = None, *, axes: Ints = ()) -> Value:
    axes = _axes(given, axes)
    return np.expand_dims(x, axes) if _known(x) else mb.expand_dims(x=x, axes=axes)


def _cast(x: Value, *, to: int) -> Value:
    require(to in ((TensorProto.INT32, TensorProto.INT64) if _known(x) else (TensorProto.FLOAT,)), "such a Cast")
    return x


def _softmax(x: Value, *, axis: int) -> Value:
    # Opsets differ on what any other axis means.
    require(axis in (-1, x.rank - 1), "a Softmax over an inner axis")
    return mb.softmax(x=x, axis=-1)


def _elementwise(operator: Callable[..., Value]) -> Callable[[Value, Value], Value]:
    def scalar(value: Value) -> Value:
        # The passes that fuse GELU look for scalars.
        return np.float32(value.item()) if _known(value) and value.size == 1 else value

    return lambda x, y: operator(x=scalar(x), y=scalar(y))


OPERATORS: dict[str, Callable[..., Value]] = {
    "Add": _elementwise(mb.add),
    "ArgMax": lambda x, *, axis=0, keepdims=1: mb.reduce_argmax(x=x, axis=axis, keep_dims=bool(keepdims)),
    "AveragePool": _average_pool,
    "BatchNormalization": _batch_norm,
    "Cast": _cast,
    "Concat": lambda *xs, axis: np.concatenate(xs, axis) if _known(*xs) else mb.concat(values=xs, axis=axis),
    "Conv": partial(_convolve, mb.conv),
    "ConvTranspose": partial(_convolve, mb.conv_transpose),
    "Div": _elementwise(mb.real_div),
    "Erf": lambda x: mb.erf(x=x),
    "Gather": _gather,
    "GlobalAveragePool": lambda x: mb.reduce_mean(x=x, axes=[2, 3], keep_dims=True),
    "HardSigmoid": lambda x, *, alpha=0.2, beta=0.5: mb.sigmoid_hard(x=x, alpha=alpha, beta=beta),
    "LayerNormalization": lambda x, *, epsilon: mb.layer_norm(x=x, axes=[-1], epsilon=epsilon),
    "MatMul": lambda x, y: mb.matmul(x=x, y=y),
    "MaxPool": partial(_pool, mb.max_pool),
    "Mul": _elementwise(mb.mul),
    "ReduceMax": partial(_reduce, mb.reduce_max),
    "ReduceMean": partial(_reduce, mb.reduce_mean),
    "Relu": lambda x: mb.relu(x=x),
    "Reshape": _reshape,
    "Resize": _resize,
    "Shape": _shape,
    "Sigmoid": lambda x: mb.sigmoid(x=x),
    "Slice": _slice,
    "Softmax": _softmax,
    "Squeeze": _squeeze,
    "Sub": _elementwise(mb.sub),
    "Transpose": lambda x, *, perm: mb.transpose(x=x, perm=perm),
    "Unsqueeze": _unsqueeze,
}

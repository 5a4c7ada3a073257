"""One KServe v2 inference, free of any transport."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ocrserve.dataplane.calls import Call, from_base64
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document
from ocrserve.document.warnings import warning_line
from ocrserve.errors import InputError, blamed_on
from ocrserve.inputs.pages import SourcePage
from ocrserve.ocr.recognise.buckets import unpadded
from ocrserve.tasks.tensors import ANY, Array, Input, Output, to_array

# What tritonclient adds to a streamed request when asked to.
EMPTY_FINAL_RESPONSE = "triton_enable_empty_final_response"
PROTOCOL_PARAMETERS = re.compile("binary_data_output|timeout|priority|sequence_.*|triton_.*")


@dataclass(frozen=True)
class InferRequest:
    inputs: list[Input]
    outputs: Sequence[str]
    """Empty for all of them."""
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Checked:
    array: Array
    outputs: Sequence[str]
    options: ReadOptions


def checked(call: Call, request: InferRequest) -> Checked:
    """This takes the input out of the request, so that only its last form is held while it is read."""
    task = call.model.folder.declaration
    _check_names(call, request)
    with blamed_on(f"input {task.input.name!r}"):
        array = to_array(request.inputs.pop(), task.input)
    for index in range(len(array)) if task.input.datatype == "BYTES" else ():
        array[index] = from_base64(array[index])
    if timeout := _microseconds(request.parameters.get("timeout", 0)):
        call.ticket.deadline = call.ticket.received + timeout / 1e6
    given = {name: value for name, value in request.parameters.items() if not PROTOCOL_PARAMETERS.fullmatch(name)}
    return Checked(array, request.outputs, ReadOptions.sent(given))


def infer(call: Call, request: Checked) -> tuple[list[Output], dict[str, str]]:
    """Also return the reply's parameters."""
    task = call.model.folder.declaration
    document = _read(call, request.array, request.options)
    wanted = (spec for spec in task.outputs if not request.outputs or spec.name in request.outputs)
    parameters = {"model_digest": call.model.digest} | ({"warning": line} if (line := warning_line(document)) else {})
    return [spec.filled(task.outputs[spec](document)) for spec in wanted], parameters


def _read(call: Call, array: Array, options: ReadOptions) -> Document:
    task = call.model.folder.declaration
    if task.input.datatype != "BYTES":
        return call.read_pages((SourcePage(1, crop.size // 3, partial(unpadded, crop)) for crop in array), options)
    name = task.input.name
    if not task.one_page:
        return call.read(name, array[0], options)
    names = [f"{name}[{index}]" for index in range(len(array))] if task.input.shape == (ANY,) else [name]
    return call.read_one_page_each(zip(names, array, strict=True), options)


def _microseconds(value: Any) -> float:
    try:
        return float(value)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"The parameter timeout is {value!r:.40}. Send microseconds, like 5000000.") from None


def _check_names(call: Call, request: InferRequest) -> None:
    name, task = call.model.name, call.model.folder.declaration
    if (sent := [tensor.name for tensor in request.inputs]) != [task.input.name]:
        raise InputError(f"Model {name!r} takes one input, {task.input.name!r}, but got {sent!r:.200}.")
    known = [spec.name for spec in task.outputs]
    if unknown := [output for output in request.outputs if output not in known]:
        raise InputError(f"Model {name!r} has no output {unknown[0]!r:.80}. It has: {', '.join(known)}.")
    if reserved := [key for key in request.parameters if key.startswith("triton_") and key != EMPTY_FINAL_RESPONSE]:
        raise InputError(f"The parameter {reserved[0]!r:.80} is reserved, as are all that start with triton_.")

"""One KServe v2 inference, free of any transport."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ocrserve.dataplane.tasks import Call, task_of
from ocrserve.dataplane.tensors import Input, Output, to_array
from ocrserve.errors import InputError, blamed_on
from ocrserve.inputs.selection import DEFAULT_DPI, PageOptions

# What tritonclient adds to a streamed request when asked to.
EMPTY_FINAL_RESPONSE = "triton_enable_empty_final_response"


@dataclass(frozen=True)
class InferRequest:
    inputs: Sequence[Input]
    outputs: Sequence[str]
    """Empty for all of them."""
    parameters: Mapping[str, Any]


def infer(call: Call, request: InferRequest) -> list[Output]:
    task = task_of(call.model.folder)
    _check_names(call, request)
    with blamed_on(f"input {task.input.name!r}"):
        array = to_array(request.inputs[0], task.input)
    if timeout := _number(request.parameters, "timeout", 0, "microseconds, like 5000000"):
        call.ticket.deadline = call.ticket.received + timeout / 1e6
    values = task.run(call, array, page_options(request.parameters))
    wanted = (spec for spec in task.outputs if not request.outputs or spec.name in request.outputs)
    return [spec.filled(values[spec.name]) for spec in wanted]


def page_options(parameters: Mapping[str, Any]) -> PageOptions:
    # A page number or a password of digits is often sent as a number, and dpi as text.
    pages, password = (str(parameters[key]) if key in parameters else None for key in ("pages", "password"))
    return PageOptions(pages or None, password, _number(parameters, "dpi", DEFAULT_DPI, "a number, like 200"))


def _number(parameters: Mapping[str, Any], key: str, default: float, example: str) -> float:
    try:
        return float(parameters.get(key, default))
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"The parameter {key} is {parameters[key]!r:.40}. Send {example}.") from None


def _check_names(call: Call, request: InferRequest) -> None:
    name, task = call.model.name, task_of(call.model.folder)
    if (sent := [tensor.name for tensor in request.inputs]) != [task.input.name]:
        raise InputError(f"Model {name!r} takes one input, {task.input.name!r}, but got {sent!r:.200}.")
    known = [spec.name for spec in task.outputs]
    if unknown := [output for output in request.outputs if output not in known]:
        raise InputError(f"Model {name!r} has no output {unknown[0]!r:.80}. It has: {', '.join(known)}.")
    if reserved := [key for key in request.parameters if key.startswith("triton_") and key != EMPTY_FINAL_RESPONSE]:
        raise InputError(f"The parameter {reserved[0]!r:.80} is reserved, as are all that start with triton_.")

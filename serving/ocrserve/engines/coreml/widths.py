"""More widths for a converted recogniser. Converting one takes seconds, and they differ only in their sizes."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from google.protobuf.message import Message

from ocrserve.engines.coreml.operators import require
from ocrserve.engines.coreml.routes import function_for


def fill_in(specification: Any, converted: Sequence[int], widths: Sequence[int]) -> None:
    """Each size is linear in the width. Two converted functions give the line, and a third proves it."""
    narrow, witness, wide = converted
    described = {function.name: function for function in specification.description.functions}
    programs = specification.mlProgram.functions

    def between(functions: Any, width: int) -> Any:
        result = type(first := functions[function_for(narrow)])()
        result.CopyFrom(first)
        _move(result, functions[function_for(wide)], Fraction(width - narrow, wide - narrow))
        return result

    require(between(programs, witness) == programs[function_for(witness)], "sizes that do not follow the line's width")
    descriptions = [between(described, width) for width in widths]
    for width, description in zip(widths, descriptions, strict=True):
        description.name = function_for(width)
        if width not in converted:
            programs[description.name].CopyFrom(between(programs, width))
    del specification.description.functions[:]
    specification.description.functions.extend(descriptions)


def _move(message: Message, towards: Message, share: Fraction) -> None:
    for field, value in message.ListFields():
        if value == (other := getattr(towards, field.name)):
            continue
        if isinstance(value, int):
            setattr(message, field.name, int(value + (other - value) * share))
        elif isinstance(value, Message):
            _move(value, other, share)
        elif field.message_type:
            for key in value if field.message_type.GetOptions().map_entry else range(len(value)):
                _move(value[key], other[key], share)
        elif isinstance(value[0], int) and not isinstance(value, bytes):
            value[:] = [int(a + (b - a) * share) for a, b in zip(value, other, strict=True)]

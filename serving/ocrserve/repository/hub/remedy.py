"""What to do on a host that gets no weights from the hub."""

import shlex
import sys
from collections.abc import Iterable

from ocrserve.extras import source_folder


def without_hub() -> str:
    remedy = (
        "Without hub access, set HF_ENDPOINT to a mirror, or use your own files: `ocrserve init DIR --det DET.onnx "
        "--rec REC.onnx`, then `--repository DIR`. Or run `ocrserve pull` on a connected host, and copy its "
        "repository here."
    )
    if (clone := source_folder()) and (clone / "tools/serve_test_repository.py").exists():
        command = f"cd {shlex.quote(str(clone))} && {shlex.quote(sys.executable)} -m tools.serve_test_repository"
        return f"{remedy} To try the server with the tests' weights, which come from PyPI: `{command}`"
    return remedy


def said_once(errors: Iterable[Exception]) -> list[str]:
    """Return each different message, with the remedy on the last that has it."""
    messages, remedy = list(dict.fromkeys(map(str, errors))), f" {without_hub()}"
    for place in [place for place, message in enumerate(messages) if message.endswith(remedy)][:-1]:
        messages[place] = messages[place].removesuffix(remedy)
    return messages

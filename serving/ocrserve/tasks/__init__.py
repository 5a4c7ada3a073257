"""What a model can do. Each module declares its `TASK`, and imports its stages and runtimes only when it is loaded."""

import re
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ocrserve.errors import InputError

if TYPE_CHECKING:
    from ocrserve.outputs.base import Format
    from ocrserve.tasks.base import Task

TASK_NAMES = ("det", "rec", "bucket", "sys", "ser", "structure")
# Callers reach a bucket as a model of the task rec.
PUBLIC_TASKS = tuple(name for name in TASK_NAMES if name != "bucket")


def task_named(name: str) -> "Task[Any]":
    task: Task[Any] = import_module(f"{__name__}.{name}").TASK
    return task


def public_task(name: str) -> str:
    return "rec" if name == "bucket" else name


def task_for(formats: Iterable["Format"], asked: str) -> str:
    """Return the task or model to read with. A format's own task reads the lines too, so it stands in for sys."""
    for format_ in formats:
        if format_.task and asked == "sys":
            asked = format_.task
        elif format_.task and task_of_folder(asked) not in (None, format_.task):
            raise InputError(
                f"The format {format_.name} needs the task {format_.task}, which {asked!r:.80} does not do. "
                "Leave out the task, or choose another format."
            )
    return asked


def task_of_folder(name: str) -> str | None:
    """For a model whose config does not say."""
    task = "bucket" if re.fullmatch("rec_[0-9]+", name) else name.partition("_")[0]
    return task if task in TASK_NAMES else None

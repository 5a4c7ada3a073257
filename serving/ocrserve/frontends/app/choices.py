"""Which model each task's route uses."""

import re

from ocrserve.errors import InputError, NotFoundError, UnavailableError
from ocrserve.repository.loading.snapshot import Model, Snapshot
from ocrserve.tasks import PUBLIC_TASKS, public_task

# /detect is the route of the task det.
ALIASES = {"detect": "det"}


class Choices:
    """At first each task uses the latest version of the model of its own name. A restart forgets the rest."""

    def __init__(self) -> None:
        self._models = {task: task for task in PUBLIC_TASKS}
        self.last = {"task": "sys", "model": "sys"}

    def choose(self, snapshot: Snapshot, task: str, model: str) -> None:
        self.model(snapshot, task, model)
        self._models[_task(task)] = model
        self.last = {"task": task, "model": model}

    def model(self, snapshot: Snapshot, task: str, instead: str | None = None) -> Model:
        """`instead` is `NAME` or `NAME:VERSION`."""
        task = _task(task)
        address = instead or self._models[task]
        versioned = re.fullmatch("(.*):([0-9]{1,18})", address)
        try:
            model = snapshot.model(versioned[1], int(versioned[2])) if versioned else snapshot.model(address)
        except (NotFoundError, UnavailableError) as error:
            if instead or address == task:
                raise
            raise type(error)(f"{error} POST /set_task_model/ chose {address} for {task}, and can change it.") from None
        if public_task(model.folder.task) != task:
            fitting = dict.fromkeys(m.name for m in snapshot.models if m.folder.task == task)
            raise InputError(f"Model {model.name!r} does not do the task {task}. Choose from: {', '.join(fitting)}.")
        return model


def _task(name: str) -> str:
    if (task := ALIASES.get(name, name)) not in PUBLIC_TASKS:
        raise InputError(f"There is no task {name!r:.80}. Choose from: {', '.join(PUBLIC_TASKS)}.")
    return task

"""Sharing batches between callers, and limiting how many run at once."""

import threading
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.ocr.network import Network, Pixels, Shape

Outputs = Sequence[NDArray[Any]]
BatchCounts = Counter[tuple[int, int]]
"""How many batches ran, by width and size."""


@dataclass(frozen=True)
class Schedule:
    instances: int
    """Batches that may run at once."""
    max_batch: int = 1
    preferred: tuple[int, ...] = ()
    """Sizes that start without waiting for more."""
    delay: float = 0.0
    """Seconds that the first image waits for others."""


@dataclass(eq=False)
class _Job:
    """One caller's images, which go into one batch."""

    images: Pixels
    arrived: float = field(default_factory=time.monotonic)
    outputs: Future[Outputs] = field(default_factory=Future)
    taken: bool = False


class _Lane:
    """The queue of one shape. It has no thread: the caller at its head runs the batch for all who are in it."""

    def __init__(self, network: Network, schedule: Schedule, counts: BatchCounts) -> None:
        self._network, self._schedule, self._counts = network, schedule, counts
        self._waiting: deque[_Job] = deque()
        self._free = schedule.instances
        self._changed = threading.Condition()

    def run(self, images: Pixels, alone: bool) -> Outputs:
        size = self._schedule.max_batch
        parts = [self._run(_Job(images[start : start + size]), alone) for start in range(0, len(images), size)]
        return parts[0] if len(parts) == 1 else [np.concatenate(output) for output in zip(*parts, strict=True)]

    def _run(self, job: _Job, alone: bool) -> Outputs:
        if members := self._wait_for_turn(job):
            batch = np.concatenate([member.images for member in members]) if members[1:] else job.images
            try:
                outputs = self._network.run(batch, alone=alone)
            except Exception as error:
                for member in members:
                    member.outputs.set_exception(error)
            else:
                end = 0
                for member in members:
                    start, end = end, end + len(member.images)
                    member.outputs.set_result([output[start:end] for output in outputs])
            with self._changed:
                self._free += 1
                self._counts[batch.shape[2] if self._network.shapes else 0, len(batch)] += 1
                self._changed.notify_all()
        return job.outputs.result()

    def _wait_for_turn(self, job: _Job) -> list[_Job]:
        """Return the batch to run, or nothing if another caller has taken this job along."""
        with self._changed:
            self._waiting.append(job)
            self._changed.notify_all()
            while not job.taken:
                if self._waiting[0] is not job or not self._free:
                    self._changed.wait()
                elif size := self._size_due(patience := job.arrived + self._schedule.delay - time.monotonic()):
                    return self._take(size)
                else:
                    self._changed.wait(min(patience, threading.TIMEOUT_MAX))
            return []

    def _size_due(self, patience: float) -> int:
        available = min(sum(len(job.images) for job in self._waiting), self._schedule.max_batch)
        sizes = [size for size in (*self._schedule.preferred, self._schedule.max_batch) if size <= available]
        return max(sizes, default=available if patience <= 0 else 0)

    def _take(self, size: int) -> list[_Job]:
        """The first, and each later one that there is still room for."""
        members: list[_Job] = []
        for job in list(self._waiting):
            if not members or len(job.images) <= size:
                self._waiting.remove(job)
                members.append(job)
                job.taken, size = True, size - len(job.images)
        self._free -= 1
        self._changed.notify_all()
        return members


class ScheduledNetwork:
    """`schedules` is keyed by shape, or by None for a network that takes any. Other shapes run at once."""

    def __init__(self, network: Network, schedules: Mapping[Shape | None, Schedule], counts: BatchCounts) -> None:
        self.shapes = network.shapes
        self._network = network
        self._lanes = {shape: _Lane(network, schedule, counts) for shape, schedule in schedules.items()}

    def run(self, batch: Pixels, *, alone: bool = False) -> Outputs:
        lane = self._lanes.get((batch.shape[1], batch.shape[2]) if self.shapes else None)
        return lane.run(batch, alone) if lane else self._network.run(batch, alone=alone)

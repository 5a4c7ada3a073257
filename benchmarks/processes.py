"""What commands cost, with every process that they start."""

import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

Command = Sequence[object]


class Watched:
    """Commands that run side by side. Their memory and CPU time are sampled, so a shorter peak can be missed."""

    def __init__(self, *commands: Command, interval: float = 0.1) -> None:
        self.started = time.time()
        self.processes = [subprocess.Popen(list(map(str, c)), stdout=subprocess.PIPE, text=True) for c in commands]
        self.seconds = self.peak_mib = 0.0
        """Memory is resident memory, summed over the processes."""
        self._cpu: dict[int, float] = {}
        self._ended = threading.Event()
        threading.Thread(target=self._sample, args=(interval,), daemon=True).start()

    @property
    def cpu_seconds(self) -> float:
        return sum(self._cpu.values())

    def finish(self, status: int = 0) -> list[str]:
        """Return what each printed."""
        outputs = [process.communicate()[0] for process in self.processes]
        self.seconds = time.time() - self.started
        self._ended.set()
        for process in self.processes:
            if process.returncode != status:
                raise subprocess.CalledProcessError(process.returncode, process.args)
        return outputs

    def _sample(self, interval: float) -> None:
        roots = [psutil.Process(process.pid) for process in self.processes]
        while not self._ended.wait(interval):
            resident = 0
            for root in roots:
                with suppress(psutil.Error):
                    for process in (root, *root.children(recursive=True)):
                        resident += process.memory_info().rss
                        self._cpu[process.pid] = sum(process.cpu_times()[:2])
            self.peak_mib = max(self.peak_mib, resident / 2**20)

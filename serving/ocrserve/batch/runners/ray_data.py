"""Reading files on a Ray cluster, with a pool of actors that each load the models once."""

import logging
import math
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ocrserve.batch.jobs import CHANGED, Job, Outcome, Reading, StoppedError, attempt
from ocrserve.batch.parts import joined
from ocrserve.batch.recipes import Recipe
from ocrserve.batch.runners import ray_cluster
from ocrserve.batch.runners.local import Setup
from ocrserve.batch.runners.ray_worker import Answer, Part, Worker, packed, unpacked
from ocrserve.batch.runners.side_by_side import side_by_side
from ocrserve.batch.tally import Tally
from ocrserve.dataplane.admission import Ticket
from ocrserve.devices.policy import CHOOSING_MODES, likely_device
from ocrserve.errors import ConfigError, InputError, OcrServeError

logger = logging.getLogger(__name__)

# Every actor holds its own models, so a large node without a GPU shares its cores among fewer, wider actors.
MAX_CORES_PER_ACTOR = 4
# A GPU fills its batches from many pages, and a part may be one page.
GPU_PARTS_PER_CORE = 2
# After this many deaths of its worker a part is given up, in case it is the cause.
RETRIES = 5
OPENING_THREADS = 4
NEEDS = "Every worker needs this version of ocrserve, and the repository and the inputs at the same paths as here."


class WorkerDevice(NamedTuple):
    name: str
    gpus: int
    """What one actor asks Ray for."""


def worker_device(mode: str, likely_here: str, cluster_has_gpus: bool) -> WorkerDevice:
    # Ray shows an actor only the GPU that it was given.
    if mode.startswith("cuda"):
        return WorkerDevice("cuda", 1)
    if cluster_has_gpus and (mode == "gpu" or (mode, likely_here) == ("auto", "cuda")):
        return WorkerDevice(mode, 1)
    # With `auto`, every actor would otherwise take a card that none has asked for.
    return WorkerDevice("cpu" if mode == "auto" and likely_here != "coreml" else mode, 0)


def pool_for(nodes: Sequence[Mapping[str, float]], gpus: int, max_cores: int | None) -> tuple[int, int]:
    """Return how many actors fit on nodes with these resources, and the cores of each."""
    nodes = [node for node in nodes if node.get("CPU", 0) >= 1 and node.get("GPU", 0) >= gpus]
    if not nodes:
        lack = "a GPU. Add one, or use --device cpu" if gpus else "a CPU. Start a worker node"
        raise ConfigError(f"The Ray cluster has no node with {lack}.")
    # A GPU's actor gets that GPU's share of the cores.
    shares = (node["CPU"] / node["GPU"] if gpus else node["CPU"] / MAX_CORES_PER_ACTOR for node in nodes)
    cores = max(int(min(*shares, math.inf if gpus else MAX_CORES_PER_ACTOR, max_cores or math.inf)), 1)
    actors = sum(int(min(node["CPU"] // cores, node["GPU"] if gpus else node["CPU"])) for node in nodes)
    return min(actors, max_cores // cores) if max_cores else actors, cores


class _Pool(NamedTuple):
    device: WorkerDevice
    actors: int
    cores: int
    parts_at_once: int
    """In each actor."""


@dataclass
class _File:
    job: Job
    ticket: Ticket
    parts: int
    readings: list[Reading] = field(default_factory=list)


class RayRunner:
    def __init__(self, address: str, setup: Setup) -> None:
        self._address, self._setup = address, replace(setup, root=setup.root.absolute())
        self._connected, self._likely = False, setup.device
        self._warned: set[str] = set()

    def expected(self) -> Recipe | None:
        ray_cluster.check_address(self._address)
        device = self._setup.device
        # The driver's node need not have the card that the workers are asked for.
        self._likely = likely_device(device, self._setup.root) if device in CHOOSING_MODES else device.partition(":")[0]
        return self._setup.expected(self._likely)

    def start(self) -> None:
        ray_cluster.connect(self._address, self._setup.threads)
        self._connected = True

    def read(self, jobs: Iterable[Job], tally: Tally, *, ordered: bool) -> Generator[tuple[Job, Outcome]]:
        selection = self._setup.selection
        files: dict[int, _File] = {}
        parts: list[Part] = []
        counted = side_by_side(partial(attempt, selection.page_numbers), jobs, OPENING_THREADS, ordered=True)
        for index, (job, numbers) in enumerate(counted):
            if isinstance(numbers, OcrServeError):
                yield job, numbers
                continue
            # A worker has another working folder.
            sent = replace(job, content=job.location.absolute())
            parts += (own := [Part(index, sent, options.pages) for options in selection.split(numbers)])
            files[index] = _File(job, tally.begin(job, len(numbers)), len(own))
        if parts:
            pool = self._pool()
            yield from self._read_parts(files, parts, pool, ordered)
            # A part that kills its worker takes those beside it along, so they get a turn of their own.
            if files and pool.parts_at_once > 1:
                for file in files.values():
                    file.readings, file.ticket.pages = [], 0
                left = [part for part in parts if part.file in files]
                yield from self._read_parts(files, left, pool._replace(parts_at_once=1), ordered)
        for file in files.values():
            cause = "Ray's workers kept dying while they read it. Check their memory and Ray's logs, and run again."
            yield file.job, OcrServeError(f"{file.job.source}: {cause}")

    def close(self) -> None:
        if self._connected:
            import ray

            ray.shutdown()

    def _pool(self) -> _Pool:
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        device = worker_device(self._setup.device, self._likely, any(node.get("GPU") for node in nodes))
        actors, cores = pool_for(nodes, device.gpus, self._setup.threads)
        return _Pool(device, actors, cores, GPU_PARTS_PER_CORE * cores if device.gpus else 1)

    def _read_parts(
        self, files: dict[int, _File], parts: list[Part], pool: _Pool, ordered: bool
    ) -> Iterator[tuple[Job, Outcome]]:
        """Each file that comes to an outcome is taken out of `files`."""
        for answer in self._answers(parts, pool, ordered):
            if (file := files.get(answer.file)) and (outcome := self._outcome(file, answer)):
                yield files.pop(answer.file).job, outcome

    def _outcome(self, file: _File, answer: Answer) -> Outcome | None:
        """Return nothing while other parts of the file are under way."""
        for warning in set(answer.warnings) - self._warned:
            self._warned.add(warning)
            logger.warning("%s", warning)
        job, outcome = file.job, answer.outcome
        if outcome is None:
            if job.stamp != job.stamp_now():
                return InputError(f"{job.source}: {CHANGED}")
            raise ConfigError(f"The Ray worker on {answer.host} does not have {job.location.absolute()}. {NEEDS}")
        if isinstance(outcome, OcrServeError):
            if answer.fatal:
                needs = "" if self._address == ray_cluster.LOCAL else f" {NEEDS}"
                raise type(outcome)(f"The Ray worker on {answer.host} cannot load the models. {outcome}{needs}")
            return outcome
        file.readings.append(outcome)
        file.ticket.pages += len(outcome.document.pages)
        if len(file.readings) < file.parts:
            return None
        return joined(file.readings, job.source) or OcrServeError(
            f"{job.source}: Ray's workers read it with different models. Give them one repository, and run again."
        )

    def _answers(self, parts: list[Part], pool: _Pool, ordered: bool) -> Iterator[Answer]:
        import ray.data

        setup = replace(self._setup, threads=pool.cores, device=pool.device.name)
        actors = ray.data.ActorPoolStrategy(
            size=min(pool.actors, len(parts)),
            max_tasks_in_flight_per_actor=2 * pool.parts_at_once,
            max_concurrent_calls_per_actor=pool.parts_at_once,
            enable_true_multi_threading=True,
        )
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        context.execution_options.preserve_order = ordered
        context.max_errored_blocks = -1
        # A worker that is killed while it loads is replaced too.
        context.max_consecutive_actor_init_deaths = RETRIES
        logging.getLogger("ray.data").handlers = [
            handler for handler in logging.getLogger("ray.data").handlers if handler.name != "console"
        ]
        # Without max_task_retries, for which Ray has no successor yet, a part is tried for ever.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        try:
            # A block for each part, as a block is what goes to one actor and what comes back.
            dataset = ray.data.from_items(list(map(packed, parts)), override_num_blocks=len(parts)).map(
                Worker,
                fn_constructor_args=(setup,),
                compute=actors,
                num_cpus=pool.cores,
                num_gpus=pool.device.gpus,
                max_task_retries=RETRIES,
            )
            for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
                yield from (unpacked({"pickle": text}) for text in batch["pickle"])
        except Exception as error:
            cause = str(error).strip().splitlines()[-1:] or [repr(error)]
            raise StoppedError(f"Ray stopped the run: {cause[0]:.400} {NEEDS}") from None

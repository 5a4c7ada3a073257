import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openvino

from ocrserve.engines.openvino import networks
from ocrserve.engines.starting import start_engine
from ocrserve.repository.loading.loader import Loader
from tests.support.pictures import page

LARGEST = 100


class Hoarder:
    """Stands for a variant, and notes the most that all of its kind have held together."""

    def __init__(self, kin, work):
        self.kin, self.work, self.held, self.most, self.seen, self.running = kin, work, 0, 0, [], threading.Lock()
        kin.append(self)

    def run(self, image):
        assert self.running.acquire(blocking=False)
        self.seen.append(image.shape[1])
        self.held = max(self.held, image.shape[1])
        self.most = max(self.most, sum(one.held for one in self.kin))
        try:
            self.work()
        finally:
            self.running.release()
        return [image]

    def release_working_memory(self):
        assert not self.running.locked()
        self.held = 0


def read_on_two_cores(monkeypatch, sizes, work):
    monkeypatch.setattr(networks, "PAGE_PIXELS", LARGEST // 2)
    kin = []
    network = networks.AnySizeNetwork([Hoarder(kin, work), Hoarder(kin, work)], Hoarder(kin, work))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(network.run, (np.zeros((1, 1, size, 3), np.uint8) for size in sizes)))
    return kin


def test_working_memory_never_exceeds_that_of_two_pages(monkeypatch):
    sizes = np.random.default_rng(0).integers(1, LARGEST + 1, 200).tolist()
    *_, on_all_cores = kin = read_on_two_cores(monkeypatch, sizes, lambda: time.sleep(0.001))
    assert max(one.most for one in kin) <= LARGEST
    assert sorted(on_all_cores.seen) == sorted(size for size in sizes if size > LARGEST / 2)


def test_two_ordinary_pages_run_side_by_side(monkeypatch):
    kin = read_on_two_cores(monkeypatch, [LARGEST // 2] * 6, threading.Barrier(2, timeout=30).wait)
    assert [len(one.seen) for one in kin] == [3, 3, 0]


def test_a_lone_page_reads_the_same_after_a_busy_spell_has_taken_its_memory(slim, monkeypatch):
    released, release = [], openvino.CompiledModel.release_memory
    monkeypatch.setattr(openvino.CompiledModel, "release_memory", lambda model: released.append(release(model)))
    monkeypatch.setattr(networks, "PAGE_PIXELS", 640 * 320)
    network = Loader(slim, start_engine("cpu", 2), None).snapshot(["det"]).model("det").pipeline.detector.network
    batch = np.asarray(page("Harbour Books", size=(640, 320)))[None]

    (first,) = network.run(batch, alone=True)
    network.run(batch)
    assert not released
    with ThreadPoolExecutor(3) as pool:
        maps = list(pool.map(lambda turn: network.run(batch, alone=turn % 5 == 4)[0], range(20)))
    assert released
    assert first.max() > 0.9
    assert all(np.abs(found - first).max() < 0.05 for found in maps)
    assert np.array_equal(network.run(batch, alone=True)[0], first)

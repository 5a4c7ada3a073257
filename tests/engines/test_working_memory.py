from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openvino

from ocrserve.engines.starting import start_engine
from ocrserve.repository.loading.loader import Loader
from tests.support.pictures import page


def test_a_lone_page_reads_the_same_after_a_busy_spell_has_taken_its_memory(slim, monkeypatch):
    released, release = [], openvino.CompiledModel.release_memory
    monkeypatch.setattr(openvino.CompiledModel, "release_memory", lambda model: released.append(release(model)))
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

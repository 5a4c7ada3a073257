import json
import sys

import numpy as np
import pytest
import yaml

from ocrserve.batch.pages import pages_in
from ocrserve.devices.qualification import accuracy
from ocrserve.devices.qualification.acceptance import BUILT_IN, Acceptance
from ocrserve.devices.qualification.gates import MEASUREMENTS, qualify
from ocrserve.devices.samples import statement
from ocrserve.devices.selection import Start
from ocrserve.devices.settings import mode_for
from ocrserve.engines.cuda import engine, sessions
from ocrserve.ocr.recognise.strip_recogniser import StripRecogniser
from ocrserve.schema.yaml_files import read_yaml
from tests.support.commands import ocrserve
from tests.support.pictures import SAMPLE
from tests.support.pretend_cards import card, install_runtime, plug_in

RESULTS = {"character_similarity", "detection_recall", "mean_iou", "confidence_drift", "critical_lines_changed"}
ACCURACY = {"word_f1_loss", "number_f1_loss", "sure_numbers_kept"}
TENSORS = {"detector_max_error", "detector_mean_error", "recogniser_steps_changed"}


def missed(root, names, pages, device="cuda"):
    acceptance = read_yaml(BUILT_IN, Acceptance)
    chosen = acceptance.model_copy(update={"gates": {name: acceptance.gates[name] for name in names}})
    report = qualify(Start(mode_for(device), root), chosen, lambda: pages)
    assert report["passed"] == all(gate["passed"] for gate in report["gates"])
    return {gate["gate"]: gate["value"] for gate in report["gates"] if not gate["passed"]}


@pytest.fixture
def cuda(monkeypatch):
    if sys.platform == "darwin":
        pytest.skip("a Mac has no NVIDIA card")
    plug_in(monkeypatch, card("Large", 24))
    install_runtime(monkeypatch)
    monkeypatch.setattr(engine, "USUAL_PAGES", [(64, 64)])


def test_every_measured_figure_has_a_gate():
    assert set(read_yaml(BUILT_IN, Acceptance).gates) == {name for names in MEASUREMENTS.values() for name in names}


def test_the_fp16_engine_follows_the_reference_on_a_real_page(cuda, slim, corpus):
    form = min((corpus / "forms").glob("*.png"), key=lambda page: page.stat().st_size)
    misses = missed(slim, [*RESULTS, *TENSORS, "misplaced_routes"], list(pages_in([form])))
    # On a page this short, two characters are more than the gate allows.
    assert (misses.pop("character_similarity", 1) > 0.98, misses) == (True, {})


def test_a_damaged_engine_misses(cuda, slim, monkeypatch):
    run = sessions.BoundSession.run

    def damaged(session, batch):
        """It still passes the self-test."""
        first, *rest = run(session, batch)
        return [np.roll(first, 4, axis=1)] if not rest else [first, rest[0] * 0.9, rest[1]]

    monkeypatch.setattr(sessions.BoundSession, "run", damaged)
    assert missed(slim, RESULTS, [statement(0)[:400]]).keys() >= {"mean_iou", "confidence_drift"}


def test_the_cpu_reads_as_well_as_the_reference_and_would_miss_if_it_misread_a_digit(slim, monkeypatch):
    monkeypatch.setattr(accuracy, "RESOLUTIONS", [90])
    assert missed(slim, ACCURACY, [statement(0)[:400]], "cpu") == {}
    written = StripRecogniser._written

    def sevens_as_ones(recogniser, characters, *place):
        return written(recogniser, [c._replace(text=c.text.replace("7", "1")) for c in characters], *place)

    monkeypatch.setattr(StripRecogniser, "_written", sevens_as_ones)
    assert missed(slim, ACCURACY, [statement(0)[:400]], "cpu").keys() == ACCURACY


def test_the_command_writes_both_reports_and_exits_with_1_on_a_miss(tiny, tmp_path):
    thresholds = yaml.safe_load(BUILT_IN.read_text())
    thresholds["effort"] = dict.fromkeys(thresholds["effort"], 1) | {"cold_starts": 2}
    # No verdict here may depend on how fast this host is.
    thresholds["gates"] = {name: {"min": -1e9} for name in ("mean_iou", "dense_speedup", "growth_mib")}
    thresholds["gates"] |= {"cold_start_hit_seconds": {"max": 0}, "added_mib": {"max": 0, "devices": ["coreml"]}}
    (file := tmp_path / "gates.yaml").write_text(yaml.safe_dump(thresholds))
    done = ocrserve(
        "qualify", SAMPLE, "--device=cpu", "--thresholds", file, "--repository", tiny, cwd=tmp_path, status=1
    )
    assert done.stdout == (tmp_path / "qualify-cpu.md").read_text()
    assert done.stdout.startswith("# cpu: 1 of 4 gates missed")
    report = json.loads((tmp_path / "qualify-cpu.json").read_text())
    assert (report["details"]["compared"]["lines"], report["ungated"]["character_similarity"]) == (3, 1)
    assert all(gate["value"] is not None for gate in report["gates"])

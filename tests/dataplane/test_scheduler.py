import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.plane import DataPlane
from ocrserve.dataplane.scheduler import PixelBudget, Scheduler
from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError, TimedOutError, UnavailableError
from ocrserve.inputs.pages import SourcePage
from ocrserve.limits import Limits
from ocrserve.ocr.detect.detector import Detector
from tests.support.commands import eventually
from tests.support.pictures import page, pdf


@pytest.fixture
def scheduler(cpu):
    with closing(Scheduler(cpu, Limits())) as opened:
        yield opened


def test_the_pages_of_a_long_document_stay_in_order(scheduler, models):
    wanted = [f"Sheet {number}" for number in range(20, 32)]
    document = scheduler.read(models.model("sys"), io.BytesIO(pdf(*map(page, wanted))), "long.pdf", ReadOptions())
    assert [read.text for read in document.pages] == wanted


def test_a_page_is_not_alone_while_another_file_is_open(scheduler, models, monkeypatch):
    told, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *given, **named: told.append(named["alone"]) or detect(*given))
    content = pdf(page("Harbour"))
    with scheduler.open(io.BytesIO(content), ReadOptions(), Limits()):
        scheduler.read(models.model("det"), io.BytesIO(content), "first.pdf", ReadOptions())
    eventually(lambda: not scheduler.busy)
    scheduler.read(models.model("det"), io.BytesIO(content), "second.pdf", ReadOptions())
    assert told == [False, True]


@pytest.mark.parametrize("waiting", [0, 1])
def test_a_page_keeps_to_its_own_thread_only_while_others_wait_for_a_place(scheduler, models, monkeypatch, waiting):
    count, own = scheduler.open_pages, []
    together, submitted = threading.Barrier(count, timeout=30), threading.Event()

    def detect(self, image, spread, **_):
        assert submitted.wait(30)
        if len(own) < count:
            together.wait()
            threads = list(spread(lambda _: threading.current_thread(), [0]))
            own.extend(thread is threading.current_thread() for thread in threads)
            together.wait()
        return []

    def pages():
        yield from (SourcePage(n, 1024, lambda: np.zeros((32, 32), np.uint8)) for n in range(count + waiting))
        submitted.set()

    monkeypatch.setattr(Detector, "detect", detect)
    scheduler.read_pages(models.model("det"), pages())
    assert own == [bool(waiting)] * count


def test_a_bad_page_stops_the_rest_of_its_document(scheduler, models):
    decoded = []

    def decode():
        decoded.append(1)
        if len(decoded) == 1:
            raise InputError("damaged")
        return np.zeros((32, 32, 3), np.uint8)

    with pytest.raises(InputError):
        scheduler.read_pages(models.model("det"), [SourcePage(n, 1024, decode) for n in range(1000)])
    assert len(decoded) < 1000


def test_a_request_runs_out_of_time_while_it_waits_for_its_turn(scheduler, models):
    begun, released = threading.Semaphore(0), threading.Event()

    def decode():
        begun.release()
        assert released.wait(30)
        return np.zeros((32, 32, 3), np.uint8)

    ahead = [SourcePage(number, 1024, decode) for number in range(scheduler.open_pages)]
    with ThreadPoolExecutor() as pool:
        other = pool.submit(scheduler.read_pages, models.model("det"), ahead)
        assert all(begun.acquire(timeout=30) for _ in ahead)
        with pytest.raises(TimedOutError):
            scheduler.read_pages(models.model("det"), ahead[:1], ticket=Ticket(deadline=0))
        released.set()
        assert len(other.result().pages) == len(ahead)


def test_a_page_larger_than_the_budget_waits_until_it_is_alone():
    budget, entered = PixelBudget(100), threading.Event()

    def large():
        with budget.holding(500):
            entered.set()

    with budget.holding(1):
        threading.Thread(target=large).start()
        assert not entered.wait(0.2)
    assert entered.wait(30)


def test_nothing_is_ready_before_the_models_are_published(scheduler):
    plane = DataPlane(scheduler)
    assert not plane.ready
    assert not plane.model_ready("sys", None)
    with pytest.raises(UnavailableError, match="still loading"):
        plane.model_statistics("sys", None)

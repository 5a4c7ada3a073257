import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.plane import DataPlane
from ocrserve.dataplane.scheduler import PixelBudget, Reader
from ocrserve.errors import InputError, TimedOutError, UnavailableError
from ocrserve.inputs.selection import PageOptions, SourcePage
from ocrserve.limits import Limits
from tests.support.pictures import page, pdf


@pytest.fixture
def reader(cpu):
    with closing(Reader(cpu, Limits())) as opened:
        yield opened


def test_the_pages_of_a_long_document_stay_in_order(reader, models):
    wanted = [f"Sheet {number}" for number in range(20, 32)]
    document = reader.read(models.model("sys"), io.BytesIO(pdf(*map(page, wanted))), "long.pdf", PageOptions())
    assert [read.text for read in document.pages] == wanted


def test_a_bad_page_stops_the_rest_of_its_document(reader, models):
    decoded = []

    def decode():
        decoded.append(1)
        if len(decoded) == 1:
            raise InputError("damaged")
        return np.zeros((32, 32, 3), np.uint8)

    with pytest.raises(InputError):
        reader.read_pages(models.model("det"), [SourcePage(n, 1024, decode) for n in range(1000)])
    assert len(decoded) < 1000


def test_a_request_runs_out_of_time_while_it_waits_for_its_turn(reader, models):
    begun, released = threading.Semaphore(0), threading.Event()

    def decode():
        begun.release()
        assert released.wait(30)
        return np.zeros((32, 32, 3), np.uint8)

    ahead = [SourcePage(number, 1024, decode) for number in range(reader.open_pages)]
    with ThreadPoolExecutor() as pool:
        other = pool.submit(reader.read_pages, models.model("det"), ahead)
        assert all(begun.acquire(timeout=30) for _ in ahead)
        with pytest.raises(TimedOutError):
            reader.read_pages(models.model("det"), ahead[:1], Ticket(deadline=0))
        released.set()
        assert len(other.result()) == len(ahead)


def test_a_page_larger_than_the_budget_waits_until_it_is_alone():
    budget, entered = PixelBudget(100), threading.Event()

    def large():
        with budget.holding(500):
            entered.set()

    with budget.holding(1):
        threading.Thread(target=large).start()
        assert not entered.wait(0.2)
    assert entered.wait(30)


def test_nothing_is_ready_before_the_models_are_published(reader):
    plane = DataPlane(reader)
    assert not plane.ready
    assert not plane.model_ready("sys", None)
    with pytest.raises(UnavailableError, match="still loading"):
        plane.model_statistics("sys", None)

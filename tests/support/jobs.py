"""Files for jobs, and a server that stands still in the middle of one."""

import json
import sys

import httpx

from tests.support.commands import eventually
from tests.support.pictures import page, pdf

# The real program. Only the moment is arranged: with so many pages stored, it waits until it has lost the job.
PAUSING = """
import time
from ocrserve.cli import main
from ocrserve.jobs.store import Store
add_page = Store.add_page
def pausing(store, job, index, *rest):
    while index == {} and job.id in store.renew():
        time.sleep(0.2)
    add_page(store, job, index, *rest)
Store.add_page = pausing
main()
"""


def pausing_after(pages):
    return [sys.executable, "-c", PAUSING.format(pages)]


def book(count):
    """No two of its pages have the same size, so none can stand in for another."""
    return pdf(*(page(*["Total"] * (1 + n % 3), size=(320 + 8 * n, 240)) for n in range(count)))


def submit(server, content, **fields):
    reply = httpx.post(f"{server.app}/jobs", files={"file": ("book.pdf", content)}, data=fields, timeout=60)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def reached(server, id, **expected):
    def matching():
        job = httpx.get(f"{server.app}/jobs/{id}", timeout=60).json()
        assert job["state"] != "failed" or expected.get("state") == "failed", job
        return job.items() >= expected.items() and job

    return eventually(matching)


def without_times(content):
    document = json.loads(content)
    del document["time_profile"]
    return document

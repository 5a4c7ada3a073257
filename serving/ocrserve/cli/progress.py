"""Showing how far a long command is: a bar on a terminal, and now and then a line in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from ocrserve.batch.tally import Tally
from ocrserve.cli.terminal import tell

BAR_SECONDS, LOG_SECONDS = 0.25, 30


def status(tally: Tally) -> str:
    left = tally.seconds_left
    return (
        f"{tally.ended}/{tally.to_read} files, {tally.pages} pages, {tally.pages_per_second:.1f} pages/s, "
        f"{'-:--:--' if left is None else timedelta(seconds=round(left))} left"
    )


@contextmanager
def showing_progress(tally: Tally, *, printing: bool) -> Iterator[None]:
    """With `printing`, results go to stdout, and would tear a bar on the same terminal."""
    with ExitStack() as stack:
        if not sys.stderr.isatty():
            stack.enter_context(_every(LOG_SECONDS, lambda: tell(status(tally))))
        elif not (printing and sys.stdout.isatty()):
            stack.enter_context(_bar(tally))
        yield


@contextmanager
def showing_steps() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that takes an activity, its steps done and their total."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    tasks: dict[str, TaskID] = {}
    logged = time.monotonic()
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
    bars = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)

    def show(activity: str, done: int, total: int) -> None:
        nonlocal logged
        if sys.stderr.isatty():
            if activity not in tasks:
                tasks[activity] = bars.add_task(activity)
            bars.update(tasks[activity], completed=done, total=total)
        elif done in (0, total) or time.monotonic() - logged > LOG_SECONDS:
            logged = time.monotonic()
            tell(f"{activity}: {done}/{total}")

    with bars if sys.stderr.isatty() else ExitStack():
        yield show


@contextmanager
def _bar(tally: Tally) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(stderr=True, soft_wrap=True)
    columns = BarColumn(bar_width=20), TextColumn("{task.description}")
    with Progress(*columns, console=console, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task(status(tally))

        def draw() -> None:
            bar.update(task, description=status(tally), completed=tally.pages, total=tally.expected_pages, refresh=True)

        with _every(BAR_SECONDS, draw):
            yield
        draw()


@contextmanager
def _every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            action()

    (thread := threading.Thread(target=repeat, name="progress", daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()

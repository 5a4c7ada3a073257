"""What every child does first: python -m ocrserve.processes SOCKET MODULE [BOARD]."""

import fcntl
import importlib
import logging
import os
import resource
import signal
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path

LIFELINE = 0


def end_with_parent() -> None:
    """Only the parent holds the other end of the lifeline, and it never writes."""
    threading.Thread(target=lambda: (os.read(LIFELINE, 1), os._exit(0)), daemon=True).start()
    # Hung native code may keep that thread from running. On Linux the signal for the closed pipe kills by itself.
    with suppress(OSError):
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(LIFELINE, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(LIFELINE, fcntl.F_SETFL, os.O_ASYNC)


if __name__ == "__main__":
    # A service manager signals every process, while the server still needs its children to drain.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    end_with_parent()
    # A core dump would put the user's document on the disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # When memory runs out, Linux is to end this process and not its parent.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # It is for the parent to speak to the user.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    from ocrserve.processes.parent import serve

    getattr(importlib.import_module(sys.argv[2]), "main", serve)()

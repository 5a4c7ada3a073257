"""The parent of Triton, as a program that imports nothing of ocrserve.

Its stdin closes when the server ends, in whatever way. It then kills all of Triton, so that each client's connection
breaks, and removes its files. Triton and its Python processes would wait for each other, and leave theirs behind.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # Triton would inherit SIG_IGN.
        signal.signal(number, lambda *_: None)
    folder, command = Path.cwd(), json.loads(input())
    triton = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, process_group=0)

    def outlive_server() -> None:
        os.read(sys.stdin.fileno(), 1)
        kill(triton.pid)

    threading.Thread(target=outlive_server, daemon=True).start()
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), b"%d\n" % triton.pid)
    # It is not reaped, so no other process can get its number.
    os.waitid(os.P_PID, triton.pid, os.WEXITED | os.WNOWAIT)
    kill(triton.pid)
    triton.wait()
    remove(folder)


def kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def shared_memory_prefix(folder: Path) -> str:
    return f"{folder.name}-"


def remove(folder: Path) -> None:
    for region in Path("/dev/shm").glob(f"{shared_memory_prefix(folder)}*"):
        region.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()

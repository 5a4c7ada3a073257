"""Starting one of this program's modules as a process that talks over a socket."""

import os
import signal
import socket
import subprocess
import sys

# macOS's default of 8 KiB would take hundreds of turns for one page.
SOCKET_BYTES = 1 << 20


class Child:
    """It ends when its socket closes, so also with a parent that is killed."""

    def __init__(self, module: str) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            for end in (self.socket, theirs):
                for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):
                    end.setsockopt(socket.SOL_SOCKET, option, SOCKET_BYTES)
            self.process = subprocess.Popen(
                # With -P, a numpy.py among the user's files is not imported.
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                process_group=0,
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> int:
        """Return its exit status."""
        self.process.kill()
        self.socket.close()
        return self.process.wait()


def parent_socket() -> socket.socket:
    """For the child. A server that is told to stop still needs it for the requests in flight."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    return socket.socket(fileno=int(sys.argv[1]))

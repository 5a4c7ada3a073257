"""The real program, in a process of its own."""

import subprocess
import tempfile
from pathlib import Path

from tools.weights import OCRSERVE

FREE_PORTS = ["--http-port=0", "--grpc-port=0"]


def ocrserve(*arguments, status=0, **settings):
    done = subprocess.run(
        [*OCRSERVE, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=300, **settings
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


class Server:
    def __init__(self, repository, *options):
        where = ["--repository", repository] if repository else []
        self._command = [*OCRSERVE, "serve", *FREE_PORTS, *map(str, [*where, *options])]

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile()
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, stderr=self._log, text=True)
        self.banner = [self.process.stdout.readline() for _ in range(3)]
        assert self.banner[0].startswith("Ready"), self.log
        self.url, self.grpc = (line.split()[1] for line in self.banner[1:])
        self.http = self.url.removeprefix("http://")
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            assert self.process.wait(60) == 0, self.log
            assert "Traceback" not in self.log, self.log
        finally:
            self.process.kill()
            self.process.stdout.close()
            self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text("utf-8")

"""One pymupdf4llm process, run by the peer's own Python: pymupdf_worker.py PDFS OUT

It converts each file of the folder that no other worker has taken.
"""

import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path


def main(pdfs: Path, out: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    peer = importlib.import_module("pymupdf4llm")
    for path in sorted(pdfs.iterdir()):
        with suppress(FileExistsError), (out / f"{path.name}.md").open("x", encoding="utf-8") as file:
            file.write(peer.to_markdown(path, header=False, footer=False, table_output="html", use_ocr=False))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Small PDFs to write into, and veraPDF's verdict on the results."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from tests.support.outputs import poppler

# .ci/run puts it beside the tests' Python.
VERAPDF = shutil.which("verapdf", path=f"{sys.prefix}/verapdf/bin") or shutil.which("verapdf")

DRAWING = b"0.5 g 120 120 200 90 re f"
HELVETICA = {"/Type": Name.Font, "/Subtype": Name.Type1, "/BaseFont": Name.Helvetica}


def blank(count=1, content=DRAWING, size=(500, 400), **keys):
    """Pages of half as many points as `page_of` has pixels."""
    pdf = pikepdf.new()
    for _ in range(count):
        page = pdf.add_blank_page(page_size=size)
        page.Contents = pdf.make_stream(content)
        page.Resources = Dictionary(Font=Dictionary(F1=Dictionary(HELVETICA)))
        for key, value in keys.items():
            page[f"/{key}"] = value
    return pdf


def stored(pdf, **settings):
    buffer = io.BytesIO()
    pdf.save(buffer, compress_streams=False, **settings)
    return buffer.getvalue()


def typed(line):
    """Real text where the line was read."""
    return b"".join(
        f"BT /F1 13 Tf {word.box[3][0] / 2 + 2} {403 - word.box[3][1] / 2} Td ({word.text} ) Tj ET\n".encode()
        for word in line.words
    )


def looks(content, *flags):
    return poppler("pdftoppm", content, "-r", "40", *flags)


def broken_rules(files, folder):
    """Return the profile that each named content claims, and its faults. Java starts slowly: call it once."""
    if not VERAPDF:
        pytest.skip("veraPDF is not installed. Put it on the PATH, or install micromamba for .ci/run to get it.")
    for index, content in enumerate(files.values()):
        (folder / f"{index}.pdf").write_bytes(content)
    java = {"JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    if (own := Path(VERAPDF).parents[1] / "lib" / "jvm").is_dir():
        java["JAVA_HOME"] = str(own)
    done = subprocess.run([VERAPDF, "--format", "json", folder], capture_output=True, env=os.environ | java)
    assert done.stdout, done.stderr
    verdicts = {}
    for job in json.loads(done.stdout)["report"]["jobs"]:
        (result,) = job["validationResult"]
        rules = [f"{rule['clause']}-{rule['testNumber']}" for rule in result["details"]["ruleSummaries"]]
        assert result["compliant"] == (not rules)
        verdicts[list(files)[int(Path(job["itemDetails"]["name"]).stem)]] = result["profileName"].split()[0], rules
    return verdicts

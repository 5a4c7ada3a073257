"""The searchable PDF as PDF/A-2b."""

from functools import partial

from ocrserve.outputs.base import Format
from ocrserve.outputs.pdf import render

FORMAT = Format("pdfa", "pdfa.pdf", "application/pdf", partial(render, archival=True), lines_only=True, needs_file=True)

"""The whole document, as one line of JSON."""

from ocrserve.document.codec import to_json
from ocrserve.outputs.base import Format, Rendered

FORMAT = Format("json", "json", "application/json", lambda read, _: [Rendered(to_json(read, b"\n"))], separator=b"")

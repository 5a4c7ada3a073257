"""hOCR 1.2, as XHTML that an HTML parser reads alike."""

import io
import math
import re
from collections.abc import Iterator
from itertools import count

from ocrserve.document.tree import Document, Line, Page, Quad, corners, rounded, spaced_words
from ocrserve.outputs.base import Format, Original, Rendered
from ocrserve.outputs.markup import escaped
from ocrserve.outputs.paragraphs import Area, areas_of
from ocrserve.version import __version__

# Up to this many degrees a line is merely skewed, which its baseline says.
MAX_SKEW = 10

HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
 <head>
  <title>{title}</title>
  <meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
  <meta name="ocr-system" content="ocrserve {version}"/>
  <meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_wconf"/>
  <meta name="ocr-number-of-pages" content="{count}"/>
 </head>
 <body>
"""


def _render(document: Document, _: Original) -> Iterator[Rendered]:
    # bytes.join would hold all the parts beside the result.
    (buffer := io.BytesIO()).writelines(part.encode() for part in _parts(document))
    yield Rendered(buffer.getvalue())


def _parts(document: Document) -> Iterator[str]:
    yield HEAD.format(title=_escaped(document.source), version=__version__, count=len(document.pages))
    # Readers split a title at each semicolon and end a name at the next quote, whatever comes before it.
    image = re.sub(r'[%;"\\\0-\x1f]', lambda match: f"%{ord(match[0]):02X}", document.source)
    for page in document.pages:
        title = f'image "{image}"; bbox 0 0 {page.width} {page.height}; ppageno {page.number - 1}'
        yield f"  <div class='ocr_page' id='page_{page.number}' title='{_escaped(title)}'>\n"
        names = [map(f"{page.number}_{{}}".format, count(1)) for _ in range(3)]
        yield "".join(_area(page, area, *names) for area in areas_of(page))
        yield "  </div>\n"
    yield " </body>\n</html>\n"


def _area(page: Page, area: Area, areas: Iterator[str], paragraphs: Iterator[str], lines: Iterator[str]) -> str:
    """It is given the names of the page's next elements."""
    content = ""
    for box, own in area.paragraphs:
        text = " ".join(_line(page, line, next(lines)) for line in own)
        content += " " * bool(content) + _element("p", "ocr_par", f"par_{next(paragraphs)}", _bbox(page, box), text)
    return f"   {_element('div', 'ocr_carea', f'block_{next(areas)}', _bbox(page, area.box), content)}\n"


def _line(page: Page, line: Line, name: str) -> str:
    content = "" if line.words else _escaped(line.text)
    for index, (space, word) in enumerate(spaced_words(line), 1):
        title = f"{_bbox(page, word.box)}; x_wconf {round(100 * rounded(word.score))}"
        content += _escaped(space) + _element("span", "ocrx_word", f"word_{name}_{index}", title, _escaped(word.text))
    return _element("span", "ocr_line", f"line_{name}", _bbox(page, line.box) + _direction(line.box), content)


def _element(tag: str, kind: str, name: str, title: str, content: str) -> str:
    return f'<{tag} class="{kind}" id="{name}" title="{title}">{content}</{tag}>'


def _bbox(page: Page, box: Quad) -> str:
    xs, ys = zip(*corners(box), strict=True)
    edges = (min(xs), page.width), (min(ys), page.height), (max(xs), page.width), (max(ys), page.height)
    return "bbox " + " ".join(str(min(max(edge, 0), limit)) for edge, limit in edges)


def _direction(box: Quad) -> str:
    *_, (end_x, end_y), (start_x, start_y) = corners(box)
    degrees = math.degrees(math.atan2(start_y - end_y, end_x - start_x))
    if abs(degrees) > MAX_SKEW:
        return f"; textangle {round(degrees) % 360}"
    slope = (end_y - start_y) / max(end_x - start_x, 1)
    return f"; baseline {slope:.4f} {min(start_y - end_y, 0)}"


def _escaped(text: str) -> str:
    return escaped(text).replace("'", "&#39;")


FORMAT = Format("hocr", "hocr", "text/html", _render)

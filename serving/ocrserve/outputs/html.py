"""A web page, without page headers and footers. It loads and runs nothing."""

from collections.abc import Iterator
from itertools import groupby

from ocrserve.document.tables import Table, contents
from ocrserve.document.tree import Block, Document
from ocrserve.outputs.base import Format, Original, Rendered
from ocrserve.outputs.markup import escaped, html_table, item_of, level_of

HEAD = """<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }}
th, td {{ border: 1px solid #bbb; padding: 0.2em 0.6em; text-align: start; vertical-align: top }}
.footnote {{ font-size: smaller }}
</style>
</head>
<body>"""


def _render(document: Document, _: Original) -> Iterator[Rendered]:
    parts = [HEAD.format(title=escaped(document.source))]
    for tag, run in groupby(contents(document.pages), _list_tag):
        elements = map(_element, run)
        parts += [f"<{tag}>", *elements, f"</{tag}>"] if tag else elements
    yield Rendered("\n".join([*parts, "</body>\n</html>\n"]).encode())


def _list_tag(block: Block | Table) -> str | None:
    if isinstance(block, Table) or block.type != "list_item":
        return None
    return "ul" if item_of(block).number is None else "ol"


def _element(block: Block | Table) -> str:
    if isinstance(block, Table):
        return html_table(block)
    if block.type == "list_item":
        text, number, _ = item_of(block)
        return f"<li>{escaped(text)}</li>" if number is None else f'<li value="{number}">{escaped(text)}</li>'
    tag = f"h{level_of(block)}" if block.type == "heading" else "p"
    kind = ' class="footnote"' if block.type == "footnote" else ""
    return f"<{tag}{kind}>{escaped(block.text)}</{tag}>"


FORMAT = Format("html", "html", "text/html", _render, task="structure")

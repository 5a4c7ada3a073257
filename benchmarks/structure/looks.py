"""The typefaces of generated pages, and the ways in which their tables are ruled and shaded."""

import random

SERIF = ["Liberation Serif", "Liberation Serif", "Caladea", "DejaVu Serif"]
SANS = ["Liberation Sans", "Liberation Sans", "Liberation Sans Narrow", "Carlito", "Open Sans", "Roboto", "DejaVu Sans"]
MONO = ["Liberation Mono", "DejaVu Sans Mono"]
CHINESE = ["WenQuanYi Micro Hei", "AR PL SungtiL GB"]
FONT_PACKAGES = (
    "fonts-dejavu fonts-liberation fonts-crosextra-carlito fonts-crosextra-caladea fonts-open-sans fonts-roboto "
    "fonts-wqy-microhei fonts-arphic-gbsn00lp"
)

_THREE = (
    "& {border-top: THICK; border-bottom: THICK} thead tr:last-child, th[rowspan], th[colspan] {border-bottom: RULE}"
)
_DARK = "th {background: DARK; color: white}"
_STRIPES = "tbody tr:nth-child(even) {background: LIGHT}"
LININGS = {
    "grid": "td, th {border: RULE}",
    "shadedgrid": "td, th {border: RULE} th {background: LIGHT}",
    "darkgrid": "td, th {border: RULE}" + _DARK,
    "rows": "td, th {border-bottom: RULE}",
    "three": _THREE,
    "underlined": "thead tr:last-child, th[colspan] {border-bottom: RULE} .total .figure {border-top: RULE}",
    "columns": "& {border-style: hidden} td, th {border-left: RULE}",
    "boxedcolumns": "&, th {border: RULE} td {border-left: RULE}",
    "striped": _STRIPES,
    "darkstriped": _DARK + _STRIPES,
    "banded": "th {background: LIGHT}",
    "darkrows": "td {border-bottom: RULE}" + _DARK,
    "tiles": "td, th {border: 1.5pt solid white; background: LIGHT}" + _DARK,
    "plain": "",
}


def table_style(pick: random.Random, selector: str, lining: str, *, tight: bool) -> str:
    ink = pick.choice(["black", "black", "#555", "#aaa", "#4f81bd"])
    values = {
        "RULE": f"1px solid {ink}",
        "THICK": f"{pick.choice(['1px solid', '2px solid', '3px double'])} {ink}",
        "DARK": pick.choice(["#1f3864", "#333", "#4f81bd", "#8b1a1a", "#00695c"]),
        "LIGHT": pick.choice(["#f2f2f2", "#ddd", "#ccc", "#dbe5f1", "#fdf2cc"]),
    }
    rules = LININGS[lining]
    for name, value in values.items():
        rules = rules.replace(name, value)
    down = pick.choice([0, 0.03, 0.08] if tight else [0.15, 0.25, 0.4, 0.6])
    across = pick.choice([0.35, 0.5] if tight else [0.5, 0.8, 1.2])
    return f"""{selector} {{
        border-collapse: collapse; line-height: {pick.choice([1.1, 1.15, 1.25])}; text-align: left;
        td, th {{padding: {down}em {across}em}} th {{font-weight: {pick.choice([400, 700, 700])}}}
        .figure {{white-space: nowrap}} .total, .section {{font-weight: {pick.choice([400, 700, 700])}}} {rules}
    }}"""

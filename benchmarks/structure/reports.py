"""Pages as in government, financial and scientific reports, with and without tables."""

import random
from collections.abc import Callable

from playwright.sync_api import Page

from benchmarks.structure.looks import LININGS, SANS, SERIF, table_style

WORDS = """of of the the and and in for to with by from total annual average rate income health public private services
education schools households energy market share net assets capital costs sample survey region state federal programme
employment growth exports water emissions risk exposure patients treatment response level index value reported estimated
population age group other current operating revenue tax loans interest research quality control method results during
period under per change members countries industry transport housing students benefits insurance development""".split()  # noqa: SIM905
PLACES = """Austria,Belgium,Czech Republic,Denmark,France,Germany,Italy,United Kingdom,Alabama,District of Columbia,Iowa
,New Hampshire,New York,North Carolina,Ohio,Texas,Brazil,China,Japan,South Africa""".replace("\n", "").split(",")
FIGURES: list[Callable[[random.Random], str]] = [
    lambda pick: f"{int(10 ** pick.uniform(1, 6)):,}",
    lambda pick: f"{int(10 ** pick.uniform(2, 6)):,}".replace(",", " "),
    lambda pick: pick.choice(["{}", "{}", "({})"]).format(f"{int(10 ** pick.uniform(1, 5)):,}"),
    lambda pick: f"{pick.uniform(0, 99):.1f}",
    lambda pick: f"{pick.uniform(0, 99):.1f}{pick.choice(['', '', '', '*'])}",
    lambda pick: f"{pick.uniform(-1, 2):.3f}",
    lambda pick: f"{pick.randint(0, 100)}%",
    lambda pick: str(pick.randint(0, 30)),
    lambda pick: f"{pick.uniform(0, 60):.1f} ± {pick.uniform(0, 9):.1f}",
    lambda pick: f"{pick.randint(1, 400)} ({pick.uniform(0, 99):.1f})",
    lambda pick: f"({pick.uniform(0, 2):.1f}\N{EN DASH}{pick.uniform(2, 12):.1f})",
    lambda pick: pick.choice(["Yes", "No", "n/a", "X"]),
]
KINDS = ["figures"] * 5 + ["financial"] * 2 + ["text"] * 2 + ["pairs", "grouped", "grouped"]
LAYOUTS = ["one"] * 5 + ["several"] * 3 + ["beside", "columns", "columns", "none", "none"]

# Shrinks what is too wide, drops what falls off the page, draws the leaders, and returns the tables that are left.
FIT = """() => {
  const main = document.querySelector('main'), edge = main.getBoundingClientRect();
  const all = s => [...main.querySelectorAll(s)];
  for (const table of all('table')) {
    let size = parseFloat(getComputedStyle(table).fontSize);
    while (table.offsetWidth > table.parentNode.offsetWidth + 1 && size > 7) table.style.fontSize = `${size -= 0.5}px`;
    if (table.offsetWidth > table.parentNode.offsetWidth + 1) table.parentNode.remove();
  }
  const outside = part => [...part.getClientRects()].some(r => r.bottom > edge.bottom + 1 || r.right > edge.right + 2);
  for (let part; part = [...main.children].find(outside);) part.remove();
  const truth = all('table').map(t => '<table>\\n' + [...t.rows].map(row => '<tr>' + [...row.cells].map(cell => {
    const spans = ['rowSpan', 'colSpan'].map(key => cell[key] > 1 ? ` ${key.toLowerCase()}="${cell[key]}"` : '');
    return `<td${spans.join('')}>${cell.innerText.replace(/\\s+/g, ' ').trim()}</td>`;
  }).join('') + '</tr>\\n').join('') + '</table>\\n');
  for (const dots of all('.dots')) {
    const room = dots.parentNode.getBoundingClientRect().right - dots.getBoundingClientRect().left - 8;
    dots.textContent = dots.title;
    dots.textContent = dots.title.repeat(Math.max(0, room / dots.getBoundingClientRect().width));
  }
  return truth.join('\\n');
}"""
STYLE = """body {margin: 0} main {position: absolute; column-gap: 2em; column-fill: auto} p {margin: 0 0 0.7em}
figure {margin: 0.8em 0 1.1em; break-inside: avoid} h2 {font-size: 1.2em} small {display: block; margin-top: 0.3em}
.dots {position: absolute; white-space: pre} .beside {display: flex; gap: 2.5em; > * {flex: 1; min-width: 0}}
header, footer {position: absolute; font-size: 8pt}
.money {display: flex; justify-content: space-between; gap: 0.6em}"""


def report(tab: Page, pick: random.Random) -> tuple[str, str]:
    """Lay a page out in the tab. Return a name for its kind, and its tables as Markdown."""
    writer, layout = _Writer(pick), pick.choice(LAYOUTS)
    width, height = (297, 210) if layout == "one" and pick.random() < 0.15 else pick.choice([(210, 297), (216, 279)])
    margin, narrow = pick.randint(15, 28), layout in ("beside", "columns")
    most = 3 if narrow else 11 if width > height else 7

    def tables(count: int, rows: int) -> list[str]:
        return [writer.table(pick.randint(3, rows), most) for _ in range(count)]

    parts = [writer.other() for _ in range(pick.randint(0, 1))]
    if layout == "beside":
        parts.append(f"<div class=beside>{''.join(tables(2, 14))}</div>")
    elif layout != "none":
        for table in tables(1, 18 if width > height else 36) if layout == "one" else tables(pick.randint(2, 3), 10):
            parts += [table, *(writer.prose() for _ in range(pick.randint(0, 3 if narrow else 1)))]
    parts += [writer.other() for _ in range(12 if layout in ("none", "columns") else pick.randint(0, 4))]
    columns = 2 if layout == "columns" else pick.choice([1, 2, 3]) if layout == "none" else "auto"
    points = pick.choice([9, 10, 10, 11] if columns in (1, "auto") else [8.5, 9])
    tab.set_content(f"""<style>{STYLE} {"".join(writer.styles)} @page {{size: {width}mm {height}mm; margin: 0}}
        body {{font: {points}pt/{pick.choice([1.15, 1.25, 1.4])} '{pick.choice(SERIF + SANS)}'}}
        main {{left: {margin}mm; top: 22mm; width: {width - 2 * margin}mm; height: {height - 44}mm; columns: {columns}}}
        p {{text-align: {pick.choice(["left", "justify"])}}}</style>
        <header style="left: {margin}mm; top: 11mm">{writer.phrase(2, 6)}</header><main>{"".join(parts)}</main>
        <footer style="left: {width / 2}mm; top: {height - 14}mm">{pick.randint(2, 240)}</footer>""")
    truth: str = tab.evaluate(FIT)
    return "-".join([layout, *tab.eval_on_selector_all("table", "all => all.map(table => table.title)")]), truth


class _Writer:
    def __init__(self, pick: random.Random) -> None:
        self.pick = pick
        self.styles: list[str] = []

    def phrase(self, least: int, most: int) -> str:
        count = self.pick.randint(least, most)
        return " ".join([*self.pick.choices(WORDS, k=count - 1), self.pick.choice(WORDS[12:])]).capitalize()

    def sentences(self, most: int) -> str:
        ends = [".", ".", f" in {self.pick.randint(1990, 2024)}.", f" ({self.pick.randint(2, 98)}%)."]
        return " ".join(self.phrase(6, 20) + self.pick.choice(ends) for _ in range(self.pick.randint(1, most)))

    def prose(self) -> str:
        heading = f"<h2>{self.phrase(2, 5)}</h2>" if self.pick.random() < 0.25 else ""
        return f"{heading}<p>{self.sentences(7)}</p>"

    def other(self) -> str:
        return self.pick.choice(
            [self.prose] * 5 + [self.items, self.items, self.addresses, self.contents, self.chart]
        )()

    def items(self) -> str:
        marks = self.pick.choice(["•", "\N{EN DASH}", "{}.", "({})", "3.{}", "[{}]"])
        indent, short = self.pick.choice([1.8, 2.5, 4]), self.pick.random() < 0.5
        return "".join(
            f"<p style='display: flex; margin-bottom: 0.3em'><span style='flex: 0 0 {indent}em'>{marks.format(number)}"
            f"</span>{self.phrase(2, 6) if short else self.sentences(2)}</p>"
            for number in range(1, self.pick.randint(4, 8))
        )

    def addresses(self) -> str:
        pick = self.pick
        blocks = (
            f"<p>{self.phrase(2, 3).title()}<br>{pick.randint(1, 900)} {self.phrase(1, 1)} Street<br>"
            f"{pick.choice(PLACES)} {pick.randint(10_000, 99_999)}<br>Tel. {pick.randint(200, 999)} 555 0100</p>"
            for _ in range(pick.randint(1, 2))
        )
        return f"<div class=beside>{''.join(blocks)}</div>"

    def contents(self) -> str:
        dots = self.pick.choice(["", "<span class=dots title='.'></span>", "<span class=dots title=' .'></span>"])
        lines = (
            f"<div style='display: flex'><span style='flex: 0 0 2em'>{number}</span><span style='flex: 1'>"
            f"{self.phrase(1, 4)}{dots}</span>{7 * number + self.pick.randint(0, 6)}</div>"
            for number in range(1, self.pick.randint(5, 12))
        )
        return f"<figure><h2>Contents</h2>{''.join(lines)}</figure>"

    def chart(self) -> str:
        pick, count, step = self.pick, self.pick.randint(4, 8), self.pick.choice([5, 20, 250])
        grid, labelled, bars = pick.choice([5, 360]), pick.random() < 0.5, pick.random() < 0.6
        points = [(55 + index * 340 // count, pick.randint(25, 150)) for index in range(count)]
        marks = [f"<path d='M35 10V160H395{pick.choice(['', 'V10Z'])}' fill=none stroke=black />"]
        for tick, y in enumerate(range(160, 0, -30)):
            marks.append(f"<path d='M35 {y}h{grid}' stroke=grey /><text x=18 y={y + 3}>{tick * step}</text>")
        for year, (x, y) in enumerate(points, 2010):
            marks.append(f"<text x={x} y=174>{year}</text>")
            marks.append(f"<path d='M{x} 160V{y}' stroke=steelblue stroke-width=22 />" if bars else "")
            marks.append(f"<text x={x} y={y - 4}>{(160 - y) * step / 30:.1f}</text>" if labelled else "")
        if not bars:
            marks.append(f"<polyline points='{' '.join(f'{x},{y}' for x, y in points)}' fill=none stroke=navy />")
        picture = f"<svg viewBox='0 0 400 180' font-size=9 text-anchor=middle>{''.join(marks)}</svg>"
        return f"<figure style='max-width: 130mm'><b>Figure 2. {self.phrase(3, 8)}</b>{picture}</figure>"

    def table(self, rows: int, most_columns: int) -> str:
        pick, name = self.pick, f"t{len(self.styles)}"
        kind, lining = pick.choice(KINDS), pick.choice([*LININGS, "grid", "grid", "three", "three", "three"])
        columns = 1 if kind == "pairs" else pick.randint(2, most_columns if kind == "figures" else min(most_columns, 4))
        wordy = kind == "text" or (kind == "pairs" and pick.random() < 0.5)
        # Cells that wrap side by side cannot be told apart without rules or space.
        tight = pick.random() < 0.5 and (not wordy or "grid" in lining)
        stubs = 2 if kind == "grouped" else 1
        body = self.texts(min(rows, 7), columns) if wordy else self.figures(rows, columns, kind, lining)
        flush = "left" if wordy else "right" if kind == "financial" else pick.choice(["right", "right", "center"])
        self.styles.append(f"""{table_style(pick, f"#{name}", lining, tight=tight)} #{name} {{
            font-size: {pick.choice([0.8, 0.9, 1])}em; width: {pick.choice(["100%", "100%", "80%", "auto"])};
            margin: 0.4em {pick.choice(["auto", "0"])};
            td {{vertical-align: {pick.choice(["top", "middle", "bottom"])}}}
            th {{vertical-align: {pick.choice(["top", "middle", "bottom", "bottom"])}}} .figure {{text-align: {flush}}}
            th {{text-align: {pick.choice([flush, "center"])}}} th[colspan] {{text-align: center}}
            .stub {{text-align: {pick.choice(["left", "left", "center"])}}}
            {"td {vertical-align: top}" if wordy and pick.random() < 0.7 else ""} }}""")
        head = "" if kind == "pairs" and pick.random() < 0.4 else self.header(stubs, columns, wordy=wordy)
        caption = f"<b>Table {pick.randint(1, 20)}. {self.phrase(3, 16)}</b>" if pick.random() < 0.8 else ""
        note = f"<small>{pick.choice(['Source', 'Note'])}: {self.sentences(2)}</small>" if pick.random() < 0.5 else ""
        table = f"<table id={name} title={kind}_{lining}><thead>{head}</thead><tbody>{body}</tbody></table>"
        return f"<figure>{caption + table + note if pick.random() < 0.85 else table + caption}</figure>"

    def header(self, stubs: int, columns: int, *, wordy: bool) -> str:
        pick = self.pick
        depth = 1 if wordy or columns < 2 else pick.choice([1, 1, 2, 2, 3 if columns > 3 else 1])
        rows, years, longest = [""] * depth, pick.random() < 0.3 and not wordy, pick.choice([1, 2, 4])

        def span(name: str, count: int) -> str:
            return f" {name}span={count}" if count > 1 else ""

        def fill(level: int, first: int, count: int) -> None:
            at = first
            while at < first + count:
                left = first + count - at
                width = 1 if level == depth - 1 else min(left, pick.choice([2, 2, 3, 4, 9]) * (depth - level - 1))
                if width == 1:
                    text = 2005 + at if years and level == depth - 1 else self.phrase(1, longest)
                    rows[level] += f"<th{span('row', depth - level)}>{text}</th>"
                else:
                    rows[level] += f"<th colspan={width}>{self.phrase(1, 3)}</th>"
                    fill(level + 1, at, width)
                at += width

        if pick.random() < 0.3 and not wordy:
            rows = ["<th class=stub></th>" * stubs] * depth
        else:
            rows[0] = "".join(f"<th class=stub{span('row', depth)}>{self.phrase(1, 2)}</th>" for _ in range(stubs))
        fill(0, 0, columns)
        return "".join(f"<tr>{row}</tr>" for row in rows)

    def texts(self, rows: int, columns: int) -> str:
        lengths = [3, *self.pick.choices([2, 5, 12, 24], k=columns)]
        cells = ([self.phrase(1 + most // 5, most) for most in lengths] for _ in range(rows))
        return "".join(f"<tr><td>{'<td>'.join(row)}</tr>" for row in cells)

    def figures(self, rows: int, columns: int, kind: str, lining: str) -> str:
        pick, money, grouped = self.pick, kind == "financial", kind == "grouped"
        writers = [FIGURES[2]] * columns if money else pick.choices(pick.sample(FIGURES, pick.randint(1, 3)), k=columns)
        gaps, blank = pick.choice([0, 0, 0.08, 0.3]), pick.choice(["", "", "\N{EM DASH}", "-", "n.a."])
        sections, longest = not grouped and rows > 6 and pick.random() < 0.45, pick.choice([0, 2, 4, 4, 10])
        leaders = "grid" not in lining and not grouped and pick.random() < 0.2
        dots = f"<span class=dots title='{pick.choice(['.', ' .'])}'></span>" if leaders else ""
        indent, totalled = pick.choice([0, 1, 1.5]) * sections, money or pick.random() < 0.3
        stub_style = f"padding-left: {indent}em; min-width: {12 if longest > 4 else 9}em"
        lines, left = [], 0
        for row in range(rows):
            start, total = "", totalled and row == rows - 1 and not grouped
            if not left:
                left = min(pick.randint(2, 6), rows - row)
                if grouped:
                    place = "" if "grid" in lining else "vertical-align: top"
                    start = f"<td rowspan={left} style='{place}'>{self.phrase(1, 2)}"
                elif sections:
                    rest = f" colspan={columns + 1}>{{}}" if "grid" in lining else ">{}" + "<td>" * columns
                    lines.append(f"<tr class=section><td{rest.format(self.phrase(1, 4))}</tr>")
            left -= 1
            stub = "Total" if total else self.phrase(1, longest) if longest else pick.choice(PLACES)
            sign = "<div class=money><span>$</span>" if money and (total or not row) else ""
            values = [blank if pick.random() < gaps and not sign else sign + write(pick) for write in writers]
            lines.append(
                f"<tr{' class=total' * total}>{start}<td><div style='{stub_style}'>{stub}{dots}</div>"
                f"{''.join(f'<td class=figure>{value}' for value in values)}</tr>"
            )
        return "".join(lines)

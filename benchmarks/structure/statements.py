"""Statements and invoices of one to three pages, with their rows."""

import csv
import html
import io
import random
from collections.abc import Callable
from datetime import date, timedelta

from playwright.sync_api import Page

from benchmarks.structure.languages import CHINESE_FIRMS, FIRMS, LANGUAGES
from benchmarks.structure.looks import CHINESE, LININGS, MONO, SANS, SERIF, table_style

Row = dict[str, str]
KEYS = ["date", "value", "text", "reference", "debit", "credit", "amount", "balance", "quantity", "price", "tax"]
FIGURES = KEYS[4:]
LABELS = ["statement", "invoice", "brought", "carried", "total", "page", "account", "continued"]
COLUMNS = [
    "date text debit credit balance",
    "date text debit credit balance",
    "date value text debit credit balance",
    "date text reference credit debit balance",
    "date text value debit credit",
    "date text amount balance",
    "date value text amount",
    "date reference text amount balance",
    "text quantity price amount",
    "reference text quantity price tax amount",
]
CASES: list[Callable[[str], str]] = [str, str, str.upper]
SIGNS = [("-{}", "{}"), ("-{}", "+{}"), ("{}-", "{}"), ("({})", "{}"), ("{} DR", "{} CR"), ("{}", "{} CR")]
# In CSS pixels: what an A4 page holds between its margins.
ROOM = 940
STYLE = """@page {size: A4; margin: 0} body {margin: 0} h1 {font-size: 1.6em; margin: 0 0 0.6em} p {margin: 0 0 1.5em}
section {position: relative; box-sizing: border-box; width: 210mm; height: 296mm; padding: 20mm 16mm; break-after: page}
header, footer {position: absolute; font-size: 0.8em} header {top: 9mm} footer {bottom: 9mm; right: 16mm}
table {width: 100%; font-size: 1em} td:not(.text) {white-space: nowrap} .text {white-space: pre-line; width: 40%}
.top, .end {display: flow-root} .beside {display: flex; justify-content: space-between} .end p {margin: 2.5em 0 0}"""
MEASURE = """() => {
  const all = s => [...document.querySelectorAll(s)].map(part => part.getBoundingClientRect()), body = document.body;
  let size = parseFloat(getComputedStyle(body).fontSize);
  while (all('table')[0].width > all('.top')[0].width + 1) body.style.fontSize = `${size -= 0.5}px`;
  return [size, all('th').map(r => r.width), ...['.top', 'tr'].map(s => all(s).map(r => r.height))];
}"""


def statement(tab: Page, pick: random.Random) -> tuple[str, str]:
    """Lay a document out in the tab. Return a name for its kind, and its table as CSV."""
    writer, lining = _Writer(pick), pick.choice([*LININGS, "rows", "underlined", "underlined", "plain"])
    place, repeats = pick.choice(["top", "top", "top", "middle", "bottom"]), pick.random() < 0.6
    fonts = CHINESE if writer.code == "zh" else SANS + SERIF + MONO
    tight = place != "middle" and pick.random() < 0.4
    style = f"""<style>{STYLE} {table_style(pick, "table", lining, tight=tight)}
        body {{font: {pick.choice([8, 8.5, 9, 10])}pt '{pick.choice(fonts)}'}}
        table td {{vertical-align: {place}}}
        table td:first-child {{vertical-align: {pick.choice(["top", "top", place])}}} .figure {{text-align: right}}
        table th.figure {{white-space: normal; text-align: {pick.choice(["right", "right", "center", "left"])}}}
        </style>"""
    entries, tops = writer.entries(200), [writer.first_top(), writer.later_top()]
    sample = [writer.header, writer.balance("carried", entries[0]), *entries]
    tab.set_content(f"{style}<section>{''.join(tops)}{writer.table(sample, [])}</section>")
    size, widths, top_heights, (head, carried, *heights) = tab.evaluate(MEASURE)

    count, ending = pick.choice([1, 2, 2, 2, 3]), pick.choice(["short", "short", "long", "long", "long"])
    carries = "balance" in writer.columns and pick.random() < 0.3
    breaks = place == "top" and count > 1 and not carries and pick.random() < 0.15
    pages, at = [], 0
    for number in range(count):
        room = ROOM - top_heights[number > 0] - head - 2 * carried
        room = room if number < count - 1 else (room - 170) * pick.uniform(0.3, 1)
        rows = [writer.balance("brought", entries[at - 1])] if carries and number else []
        for _ in range(pick.randint(1, 2) if number == count - 1 > 0 and ending == "short" else len(entries) - at):
            if (room := room - heights[at]) < 0:
                break
            rows.append(entries[at])
            at += 1
        pages.append(rows + ([writer.balance("carried", entries[at - 1])] if carries and number < count - 1 else []))
    pages[-1] += writer.totals(entries[:at])
    truth = [writer.header, *(row for rows in pages for row in rows)]
    if breaks:
        whole, rest = pages[0].pop(), writer.details()
        pages[0].append(dict(whole))
        pages[1].insert(0, {"text": rest})
        whole["text"] += f" {rest}"

    sections = [
        f"<section><header>{writer.bank}</header>{tops[number > 0]}"
        f"{writer.table([writer.header, *rows] if repeats or not number else rows, widths)}"
        f"{writer.end() if number == count - 1 else ''}"
        f"<footer>{writer.labels['page']} {number + 1} / {count}</footer></section>"
        for number, rows in enumerate(pages)
    ]
    tab.set_content(f"{style}<body style='font-size: {size}px'>{''.join(sections)}")
    lines = ([" ".join(row.get(key, "").split()) for key in writer.columns] for row in truth)
    csv.writer(file := io.StringIO(), lineterminator="\n").writerows(lines)
    traits = {"repeats": repeats and count > 1, "short": ending == "short" and count > 1, "breaks": breaks}
    name = [writer.kind, writer.code, lining, place, f"{count}p", *(trait for trait, has in traits.items() if has)]
    return "-".join(name), file.getvalue()


class _Writer:
    def __init__(self, pick: random.Random) -> None:
        self.pick, self.code = pick, pick.choice([*LANGUAGES, "en"])
        self.language, self.columns = LANGUAGES[self.code], pick.choice(COLUMNS).split()
        self.kind = "invoice" if "price" in self.columns else "statement"
        headings = pick.choice(CASES)(self.language.headings)
        self.header = dict(zip(KEYS, headings.split("|"), strict=True))
        self.labels = dict(zip(LABELS, self.language.labels.split("|"), strict=True))
        self.firms = (CHINESE_FIRMS if self.code == "zh" else FIRMS).split("|")
        self.bank = "示例银行" if self.code == "zh" else "Northern Example Bank"
        self.account = f"{self.labels['account']}: {pick.randint(1000, 9999)} {pick.randint(10**7, 10**8)}"
        self.dates = pick.choice(self.language.dates.split("|"))

    def money(self, cents: int) -> str:
        return f"{cents / 100:,.2f}".translate(str.maketrans(",.", self.language.marks))

    def details(self) -> str:
        pick = self.pick
        return pick.choice(
            [
                f"{self.header['reference']} {pick.randint(10**5, 10**11)}",
                f"{self.labels['invoice']} {pick.randint(100, 9999)} {pick.choice(self.firms)}",
                f"USD {self.money(pick.randint(100, 90_000))} @ {pick.uniform(0.7, 1.4):.4f}",
                f"{date(2025, 2, pick.randint(1, 28)):{self.dates}} {pick.randint(10, 23)}:{pick.randint(10, 59)}",
            ]
        )

    def entries(self, count: int) -> list[Row]:
        pick, day, balance = self.pick, date(2025, self.pick.randint(1, 9), 1), self.pick.randint(10**5, 10**7)
        credits, long, joint = pick.choice([0.03, 0.1, 0.3]), pick.choice([0, 0.2, 0.5, 0.9]), pick.choice(" \n")
        dated_once, daily, signs = pick.random() < 0.3, pick.random() < 0.15, pick.choice(SIGNS)
        case, marked = pick.choice(CASES), "CR" in signs[1]
        rows = [{"text": self.labels["brought"], "balance": self.money(balance) + " CR" * marked}]
        rows = rows if "balance" in self.columns and pick.random() < 0.5 else []
        for index in range(count):
            step = pick.choice([0, 0, 1, 2]) if index else 1
            day, cents, paid_in = day + timedelta(step), int(10 ** pick.uniform(2, 5.4)), pick.random() < credits
            balance += cents if paid_in else -cents
            text = [f"{pick.choice(self.language.payments.split('|'))} {pick.choice(self.firms)}"]
            text += [self.details() for _ in range(pick.randint(1, 3) if pick.random() < long else 0)]
            quantity = pick.choice([1, 1, 2, 3, 12, 150])
            if daily and not step:
                rows[-1] |= {"balance": "", "unprinted": rows[-1]["balance"]}
            rows.append(
                {
                    "date": "" if dated_once and not step else f"{day:{self.dates}}",
                    "value": f"{day + timedelta(pick.randint(0, 2)):{self.dates}}",
                    "text": case(joint.join(text)),
                    "reference": str(pick.randint(1000, 999_999)) if paid_in or pick.random() < 0.7 else "",
                    "credit" if paid_in else "debit": self.money(cents),
                    "amount": signs[paid_in].format(self.money(cents)),
                    "balance": self.money(abs(balance)) + (" DR" if balance < 0 else " CR")
                    if marked
                    else self.money(balance),
                    "quantity": str(quantity),
                    "price": self.money(cents),
                    "tax": pick.choice(["0%", "7%", "20%"]),
                }
                | ({"amount": self.money(cents * quantity)} if self.kind == "invoice" else {})
            )
        return rows

    def balance(self, label: str, after: Row) -> Row:
        return {"text": self.labels[label], "balance": after["balance"] or after["unprinted"]}

    def totals(self, rows: list[Row]) -> list[Row]:
        keys = ["amount"] if self.kind == "invoice" else ["debit", "credit"]
        if keys[0] not in self.columns or self.pick.random() < 0.5:
            return []
        sums = {key: sum(int("".join(filter(str.isdigit, row.get(key, "0")))) for row in rows) for key in keys}
        return [{"text": self.labels["total"], "class": "total"} | {key: self.money(sums[key]) for key in keys}]

    def table(self, rows: list[Row], widths: list[float]) -> str:
        def line(row: Row) -> str:
            tag = "th" if row is self.header else "td"
            cells = (
                f"<{tag} class={'figure' if key in FIGURES else key}>{html.escape(row.get(key, ''))}"
                for key in self.columns
            )
            markup = f"<tr class='{row.get('class', '')}'>{''.join(cells)}</tr>"
            return f"<thead>{markup}</thead>" if row is self.header else markup

        columns = "".join(f"<col style='width: {width}px'>" for width in widths)
        return (
            f"<table style='table-layout: {'fixed' if widths else 'auto'}'>{columns}{''.join(map(line, rows))}</table>"
        )

    def first_top(self) -> str:
        pick = self.pick
        address = f"<p>{html.escape(pick.choice(self.firms))}<br>{pick.randint(1, 99)} Quay Road<br>Sampleton 40213</p>"
        facts = f"<p>{self.account}<br>{self.header['date']}: {date(2025, 10, 1):{self.dates}}<br>BIC: EXAMPLE2X</p>"
        pairs = [(self.header[key], self.money(pick.randint(10**4, 10**7))) for key in ("debit", "credit", "balance")]
        down = "".join(f"<div class=beside><span>{name}</span>{value}</div>" for name, value in pairs)
        across = "".join(f"<div><b>{name}</b><br>{value}</div>" for name, value in pairs)
        summary = pick.choice(
            [
                "",
                f"<div style='width: 40%; margin: 0 0 2em {pick.choice(['0', 'auto'])}'>{down}</div>",
                f"<div class=beside style='border: 1px solid; padding: 0.5em 2em; margin-bottom: 2em'>{across}</div>",
            ]
        )
        return (
            f"<div class=top><h1>{self.labels[self.kind]}</h1><div class=beside>{address}{facts}</div>{summary}</div>"
        )

    def later_top(self) -> str:
        title = self.labels[self.kind]
        tops = ["", "", f"<h1>{title}</h1><p>{self.account}</p>", f"<p><b>{title} ({self.labels['continued']})</b></p>"]
        return f"<div class=top>{self.pick.choice(tops)}</div>"

    def end(self) -> str:
        return f"<div class=end><p><small>{self.language.small_print * self.pick.randint(0, 5)}</small></p></div>"

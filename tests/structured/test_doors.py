"""The task structure, through every way in."""

import csv
import io
import json
import shutil
from dataclasses import replace
from decimal import Decimal

import httpx
import pikepdf
import pytest

from ocrserve import Reader
from ocrserve.document.codec import from_json, plain, to_json
from ocrserve.document.tree import Block
from ocrserve.errors import InputError
from ocrserve.repository.folders import BUILT_IN
from ocrserve.stages.base import PageWork
from ocrserve.stages.finishing import LeaveUnfinished
from ocrserve.structure import analysis
from ocrserve_client import Client
from tests.support import clients
from tests.support.batches import counts, outputs, picture
from tests.support.blocks import table
from tests.support.commands import ocrserve
from tests.support.editing import copy_version, edit
from tests.support.outputs import document_of, line_at, page_of

HEADER = ["Date", "Details", "Debit", "Credit", "Balance"]
# A file is read in parts of four pages, and the first row of the fifth is wrong.
PAGE_COUNT, ROWS_A_PAGE, WRONG_ROW = 5, 5, 20
FORMATS = "json", "md", "html", "csv", "xlsx", "hocr"


def transactions():
    balance = Decimal("900.00")
    for at in range(PAGE_COUNT * ROWS_A_PAGE):
        amount, is_credit = Decimal(1013 + 307 * at) / 100, at % 3 == 1
        balance += amount if is_credit else -amount
        shown = f"{amount + (at == WRONG_ROW):.2f}"
        yield [
            f"{at + 1:02} May",
            "Refund" if is_credit else "Payment",
            shown * (not is_credit),
            shown * is_credit,
            f"{balance}",
        ]


@pytest.fixture(scope="module")
def statement(tmp_path_factory):
    pdf, rows = pikepdf.new(), list(transactions())
    font = pikepdf.Dictionary(Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica)
    for start in range(0, len(rows), ROWS_A_PAGE):
        page = pdf.add_blank_page(page_size=(340, 150)).obj
        page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font))
        texts = (
            f"BT /F 9 Tf {20 + 62 * x} {115 - 16 * y} Td ({text}) Tj ET"
            for y, row in enumerate([HEADER, *rows[start : start + ROWS_A_PAGE]])
            for x, text in enumerate(row)
        )
        page.Contents = pdf.make_stream(" ".join(["16 110 m 324 110 l S", *texts]).encode())
    pdf.save(path := tmp_path_factory.mktemp("statement") / "statement.pdf")
    return path


def written(statement, out, *options):
    ocrserve("read", statement, f"--format={','.join(FORMATS)}", "--out", out, *options)
    files = {name: (out / f"statement.pdf.{name}").read_bytes() for name in FORMATS}
    return files | {"json": json.loads(files["json"])["pages"]}


@pytest.fixture(scope="module")
def local(statement, pristine, tmp_path_factory):
    return written(statement, tmp_path_factory.mktemp("local"), "--repository", pristine)


def kinds(pages):
    return [(page["page"], warning["kind"]) for page in pages for warning in page["warnings"]]


def test_a_statement_is_one_table_whose_wrong_row_is_flagged(local):
    assert list(csv.reader(io.StringIO(local["csv"].decode()))) == [HEADER, *transactions()]
    assert kinds(local["json"]) == [(5, "balance_mismatch")]
    assert not any("unfinished" in page for page in local["json"])


def test_a_server_gives_the_same_in_parts_and_as_tensors(server, statement, local, tmp_path):
    for name, url in {"grpc": f"grpc://{server.grpc}", "app": server.app}.items():
        assert written(statement, tmp_path / name, "--server", url) == local
    client = clients.Client(server, "http")
    result = client.send("structure", statement.read_bytes())
    client.close()
    assert json.loads(result.as_numpy("document")[0])["pages"] == local["json"]
    assert result.as_numpy("markdown").tolist() == [local["md"]]


def test_the_app_port_runs_structure_without_being_asked(lite_server, statement, local):
    def post(query, **form):
        return httpx.post(
            f"{lite_server.app}/read?{query}", data=form, files={"file": statement.read_bytes()}, timeout=99
        )

    assert post("format=csv&task=sys").content == local["csv"]
    assert "balance_mismatch" in (reply := post("", format="md")).headers["OCRServe-Warning"]
    assert reply.content == local["md"]
    events = list(map(json.loads, post("task=structure&stream=true").text.splitlines()))
    assert [event["page"] for event in events if event["event"] == "page"] == local["json"]
    assert "needs the task structure" in post("format=md&task=ser").json()["error"]
    chosen = httpx.post(f"{lite_server.app}/set_task_model/", data={"task": "structure", "model": "sys"})
    assert "Choose from: structure" in chosen.json()["error"]


def test_python_has_blocks_and_exports_whatever_the_task(lite_server, statement, local, pristine, loaded_once):
    with Reader(pristine) as reader, Client(lite_server.url) as client:
        document, lines = reader.read(statement, task="structure"), reader.read(statement)
        assert document.pages == client.read(statement, model="structure").pages
        assert lines.export("md") == local["md"]
        with pytest.raises(InputError, match="needs the task structure"):
            reader.read(statement, task="det", pages=1).export("csv")
    assert [cell.text for cell in document.pages[1].blocks[0].cells if cell.header] == HEADER
    assert (document.export("xlsx"), lines.export("csv")) == (local["xlsx"], local["csv"])


def test_it_is_built_in_until_the_repository_has_its_own(statement, slim, tmp_path):
    root = shutil.copytree(slim, tmp_path / "models", ignore=shutil.ignore_patterns("structure"))

    def read():
        done = ocrserve("read", statement, "--pages=4-", "--task=structure", "--format=json", "--repository", root)
        pages = json.loads(done.stdout)["pages"]
        return "table" in {block["type"] for block in pages[0]["blocks"]}, kinds(pages)

    assert read() == (True, [(5, "balance_mismatch")])
    assert "built in" in ocrserve("models", "rollback", "structure", "--repository", root, status=2).stderr
    assert not (root / "structure").exists()
    shutil.copytree(BUILT_IN, root / "structure")
    edit(root / "structure/1/model.yaml", check_balances=False)
    assert read() == (True, [])
    edit(copy_version(root, "structure", 2) / "model.yaml", find_tables=False)
    assert read() == (False, [])


@pytest.fixture
def read_tiny(tiny, tmp_path):
    (tmp_path / "scan.png").write_bytes(picture("Total 12.50"))
    root = shutil.copytree(tiny, tmp_path / "models")
    return lambda *options, **more: ocrserve("read", tmp_path / "scan.png", "--repository", root, *options, **more)


def test_a_batch_redoes_only_what_structure_changes(read_tiny, tmp_path):
    def run(formats):
        return counts(read_tiny(f"--format={formats}", "--out", tmp_path / "out").stderr)[0]

    assert run("txt") == 1
    first = (tmp_path / "out/scan.png.txt").stat().st_ino
    assert [run(formats) for formats in ("txt,md,csv", "txt,md,csv", "txt", "md")] == [1, 0, 0, 0]
    edit(tmp_path / "models/structure/1/model.yaml", check_balances=False)
    assert [run(formats) for formats in ("txt", "txt,md")] == [0, 1]
    assert (tmp_path / "out/scan.png.txt").stat().st_ino == first
    assert outputs(tmp_path / "out")["scan.png.csv"] == b""


def test_the_command_says_what_it_cannot_give(read_tiny):
    assert "No table was found" in read_tiny("--format=csv").stderr
    assert "needs the task structure" in read_tiny("--format=md", "--task=det", status=2).stderr


@pytest.mark.parametrize("step", ["find_tables", "with_blocks", "finished"])
def test_a_page_that_defeats_the_analysis_keeps_its_text_and_says_so(step, read_tiny, monkeypatch):
    monkeypatch.setattr(analysis, step, lambda *_, **__: [][0])
    done = read_tiny("--format=json", "--task=structure")
    (page,) = json.loads(done.stdout)["pages"]
    assert [block["text"] for block in page["blocks"]] == [page["text"]] != [""]
    assert "unknown_layout" in done.stderr


def test_the_last_step_sees_the_same_numbers_here_as_after_json():
    line = line_at("Total due", 10.4, 20.6, degrees=3)
    blocks = [Block("paragraph", line.box, line.text), table(["a|b"])]
    LeaveUnfinished("structure", {}).run(work := PageWork(None, replace(page_of(line), blocks=blocks)), None)
    (sent,) = from_json(to_json(document_of(work.page))).pages

    def numbers(page):
        nodes = [*page.lines, *page.lines[0].words, *page.blocks]
        return [(node.box.tolist(), getattr(node, "score", None)) for node in nodes]

    assert (numbers(work.page), plain(work.page)) == (numbers(sent), plain(sent))

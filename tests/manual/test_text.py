"""What the manual links to, quotes and lists is there."""

import ast
import re
import unicodedata

import onnx
import pytest
import yaml

from ocrserve.training.label_files import read_labels
from tests.support.manual import DOCS, PAGES, README, ROOT, blocks, prose, rows
from tools import command_reference

PACKAGE = ROOT / "serving" / "ocrserve"
OTHER_PAGES = [ROOT / "THIRD_PARTY_NOTICES.md", ROOT / "benchmarks" / "README.md"]
MOST_PAGES, MOST_WORDS = 16, 16_000
FLAGS_OF_OTHER_PROGRAMS = {
    *("--build-arg", "--gpus", "--shm-size", "--target", "--tmpfs"),  # Docker
    *("--paddle2onnx", "--opset_version", "--kie"),  # Paddle's tools
    "--disable-usage-stats",  # Ray
}
CODE = re.compile(r"`([^`]+)`")


def targets(page):
    found = re.findall(r'\]\(([^)\s]+)\)|<img src="([^"]+)"', CODE.sub("", prose(page)))
    return [target for pair in found for target in pair if target and "://" not in target]


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *OTHER_PAGES], ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    def resolves(target):
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        return file.exists() and (not anchor or anchor in anchors(file))

    assert [target for target in targets(page) if not resolves(target)] == []


def test_the_readme_lists_every_page():
    listed = {target for row in rows(README) for target in re.findall(r"\(docs/(.+)\)", row[0])}
    assert listed == {page.name for page in DOCS.glob("*.md")}


def test_the_manual_stays_short():
    pages = list(DOCS.rglob("*.md"))
    assert len(pages) <= MOST_PAGES
    assert sum(len(page.read_text("utf-8").split()) for page in pages) <= MOST_WORDS


def test_the_pages_that_the_code_names_exist():
    files = [*PACKAGE.rglob("*.py"), *(ROOT / "docker").glob("*.yaml")]
    named = {name for file in files for name in re.findall(r"docs/([\w-]+\.md)", file.read_text("utf-8"))}
    assert named and named <= {page.name for page in DOCS.glob("*.md")}


def messages():
    """Every string of the package, with {} for what is filled in, and the lines of the web page's scripts."""
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.JoinedStr):
                yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value
    for file in PACKAGE.rglob("*.js"):
        yield from file.read_text("utf-8").splitlines()


def test_every_quoted_error_is_in_the_source():
    source = "\n".join(message.replace("\n", " ") for message in messages())
    quoted = [quote for row in rows(DOCS / "errors.md") for quote in CODE.findall(row[0])]
    assert quoted
    assert [quote for quote in quoted if not re.search(".+".join(map(re.escape, quote.split("..."))), source)] == []


def test_the_command_reference_is_current():
    written = command_reference.PAGE.read_text("utf-8")
    assert written == command_reference.reference(), "Run: python -m tools.command_reference"


def test_every_option_that_the_manual_names_exists():
    flags = re.compile(r"(?<![\w-])--[a-z][\w-]*")
    named = {flag for page in PAGES for code in CODE.findall(prose(page)) for flag in flags.findall(code)}
    assert named - set(flags.findall(command_reference.reference())) - FLAGS_OF_OTHER_PROGRAMS == set()


def test_the_card_has_the_scores_of_the_shipped_weights():
    scores = yaml.safe_load((ROOT / "model_repository/ser/1/model.yaml").read_text())["scores"]
    sets, ways = {"English": "forms", "Chinese": "entities.jsonl"}, {"given text": "given_text", "images": "images"}
    table = [row for row in rows(DOCS / "forms.md") if row[0] in sets]
    assert len(table) == len(sets) * len(ways)
    for language, way, *figures in table:
        stored = scores[sets[language]][ways[way]]
        f1 = [of[key] for of in (stored, stored["baseline"]) for key in ("entity_f1", "link_f1")]
        assert list(map(float, figures)) == pytest.approx([stored["pages"], *f1], abs=0.0006)


def test_the_three_label_files_hold_the_same_page(tmp_path):
    examples = {block.language: block.text for block in blocks(DOCS / "forms.md")}
    for language, name in (("json", "a.json"), ("jsonl", "pages.jsonl"), ("tsv", "Label.txt")):
        (tmp_path / name).write_text(examples[language])
        (page,) = read_labels(tmp_path / name)
        assert (page.texts, page.labels) == (["Name:", "Li Wei"], ["question", "answer"])
        assert page.segments.boxes.tolist() == [[110, 172, 190, 204], [340, 172, 420, 204]]
        assert page.links == (set() if language == "tsv" else {(0, 1)})


def test_the_languages_follow_the_dictionary(weights):
    (listed,) = (entry.value for entry in onnx.load(weights.rec).metadata_props if entry.key == "character")
    known, page = set(listed.split("\n")), DOCS / "reading.md"
    assert f"{len(known):,} characters" in prose(page)
    scripts = {unicodedata.name(character, "?").split()[0] for character in known if character.isalpha()}
    assert scripts.isdisjoint({"CYRILLIC", "HANGUL", "ARABIC", "HEBREW", "THAI", "DEVANAGARI", "BOPOMOFO"})
    (signs,) = re.findall("signs such as `(.+?)`", prose(page))
    assert known.issuperset(signs.split())
    (missing,) = re.findall("missing too: (.+)", prose(page))
    assert known.isdisjoint(" ".join(CODE.findall(missing)).split())

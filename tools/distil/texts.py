"""What the generated lines say, and in which font."""

import random
import re
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from pydoc_data.topics import topics

FONTS, WORD_LISTS = Path("/usr/share/fonts"), Path("/usr/share/dict")
# Folders and patterns, by how often they are drawn.
LATIN_FONTS = {
    "liberation/* freefont/* urw-base35/[CNPU]*": 12,
    "urw-base35/*Mono* freefont/*Mono* liberation/*Mono* cmu/cmun[bv]t* cmu/cmunt*": 6,
    "dejavu/*S[ae]* crosextra/* open-sans/* roboto/unhinted/* cmu/cmun[rs]*": 6,
    "ocr-a/OCRA.ttf ocr-b/OCRB.otf 3270/* dotgothic16/* inconsolata/*": 3,
    "comic-neue/* fifthhorseman/* breip/* ecolier-court/*": 1.5,
}
LANGUAGES = ("french", "ngerman", "spanish", "portuguese", "polish")
CASES: list[Callable[[str], str]] = [str, str, str.upper, str.upper, str.title]
HIGH = range(0xA1, 0xFF)
RARE_SIGNS = "åøæßðčřšťžňěůğışőűăâîşţāēīūαβγδΩµ€£¥₹₩§°±×÷©®™½¼²³•–—✓□■→"  # noqa: RUF001
# The dictionary lacks these, and the copy must be as unsure of them as its teacher.
UNKNOWN_SIGNS = "абвгдежзиклмнопрстуфхцчшыэюяạếệốộớửữابتجدرسعلمنאבגדהלמ"


class Texts:
    def __init__(self, pick: random.Random) -> None:
        self._pick = pick
        self._latin, self._wide_range = [_fonts(patterns) for patterns in LATIN_FONTS], _fonts("dejavu/*Sans*")
        licences = (path.read_text() for path in sorted(Path("/usr/share/common-licenses").iterdir()))
        prose = re.findall(r"\S{1,14}", " ".join([*topics.values(), *3 * list(licences)]))
        self._prose = [word for word in prose if len(set(word)) > 2 or len(word) < 4]
        self.english, self._others = _words("american-english"), [_words(name) for name in LANGUAGES]
        common, chinese = _signs("gb2312", 0xB0, 0xD8), _fonts("wqy/* arphic/* droid/*")
        self._scripts = [
            *5 * [(common, chinese)],
            (common + _signs("gb2312", 0xD8, 0xF8), chinese),
            (_signs("big5", 0xA4, 0xC6, [*range(0x40, 0x7F), *HIGH]), chinese),
            (_signs("euc_jp", 0xB0, 0xD0) + 15 * _signs("euc_jp", 0xA4, 0xA6), _fonts("ipafont*/*")),
        ]

    def latin(self) -> tuple[str, Path]:
        pick, count = self._pick, self._count()
        if pick.random() < 0.05:
            signs = pick.choice([UNKNOWN_SIGNS, RARE_SIGNS + 2 * string.ascii_letters])
            words = ["".join(pick.choices(signs, k=pick.randint(1, 7))) for _ in range(count)]
            return " ".join(words), pick.choice(self._wide_range)
        if source := pick.choice([None, None, self.english, self.english, pick.choice(self._others)]):
            words = [word + pick.choice([*7 * [""], *":,."]) for word in pick.choices(source, k=count)]
        else:
            words = self._prose[pick.randrange(len(self._prose) - count) :][:count]
        case, numbers = pick.choice(CASES), pick.choice([0, 0.15, 0.3, 1])
        (family,) = pick.choices(self._latin, list(LATIN_FONTS.values()))
        upright = [font for font in family if not re.search("Ital|Obli", font.name)]
        text = " ".join(self._number() if pick.random() < numbers else case(word) for word in words)
        return text, pick.choice(family if pick.random() < 0.4 else upright)

    def east_asian(self) -> tuple[str, Path]:
        pick = self._pick
        signs, fonts = pick.choice(self._scripts)
        marks = [*6 * [""], *"：，。、（）□ "]  # noqa: RUF001
        words = ["".join(pick.choices(signs, k=pick.randint(1, 4))) + pick.choice(marks) for _ in range(self._count())]
        return "".join(self._number() if pick.random() < 0.12 else word for word in words), pick.choice(fonts)

    def _count(self) -> int:
        return self._pick.choice([1, 1, 1, 2, 2, 3, 4, 6])

    def _number(self) -> str:
        pick, digits = self._pick, self._digits
        amount = f"{int(digits(pick.randint(1, 8))) / 100:,.2f}"
        return pick.choice(
            [
                *3 * [amount],
                pick.choice("$€£--+¥") + amount,
                pick.choice(["({})", "{}-", "{} CR"]).format(amount),
                amount.translate(str.maketrans(",.", pick.choice([".,", ".,", " ,", "'."]))),
                *(digits(pick.randint(1, most)) for most in (10, 3, 1)),
                f"{digits(1)}.{digits(1)}%",
                pick.choice("/-.:").join(digits(pick.choice([1, 2, 2, 2, 4])) for _ in range(pick.randint(2, 3))),
                f"({digits(3)}) {digits(3)}-{digits(4)}",
                "".join(pick.choices(string.ascii_uppercase + 3 * string.digits + "-/#*", k=pick.randint(2, 10))),
                pick.choice([pick.choice(string.punctuation), pick.choice("*X.-_") * pick.randint(2, 6)]),
            ]
        )

    def _digits(self, count: int) -> str:
        """With many runs of one digit, which are the hardest to keep apart."""
        runs = (self._pick.choice("00001123456789") * self._pick.choice([*6 * [1], 2, 2, 3]) for _ in range(count))
        return "".join(runs)[:count]


def _fonts(patterns: str) -> list[Path]:
    paths = (path for pattern in patterns.split() for path in FONTS.glob(f"*/{pattern}"))
    return sorted(path for path in paths if path.suffix in (".ttf", ".otf", ".ttc"))


def _words(language: str) -> list[str]:
    words = (WORD_LISTS / language).read_text("utf-8").split()
    return [word for word in words[:: max(1, len(words) // 60_000)] if len(word) < 13 and "'" not in word]


def _signs(encoding: str, first_row: int, end_row: int, cells: Sequence[int] = HIGH) -> list[str]:
    signs = (bytes([row, cell]).decode(encoding, "ignore") for row in range(first_row, end_row) for cell in cells)
    return [sign for sign in signs if len(sign) == 1]

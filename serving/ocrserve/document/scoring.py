"""F1 of recognised text against the truth, on multisets, so that reading order does not count."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable


def words(text: str) -> Counter[str]:
    """Count the runs of ASCII letters and digits, in lower case."""
    return Counter(re.findall("[0-9a-z]+", text.lower()))


def characters(text: str) -> Counter[str]:
    """Count all but white space, NFKC-normalised and case-folded."""
    return Counter(c for c in unicodedata.normalize("NFKC", text).casefold() if not c.isspace())


def numbers(text: str) -> Counter[str]:
    """Count the runs of digits, each with its decimal and thousands marks: 1,250.00 is one."""
    return Counter(re.findall(r"\d+(?:[.,]\d+)*", unicodedata.normalize("NFKC", text)))


def f1(truths_and_readings: Iterable[tuple[str, str]], count: Callable[[str], Counter[str]]) -> float:
    """Return a percentage over all pages together."""
    counts = [(count(truth), count(reading)) for truth, reading in truths_and_readings]
    shared = sum((truth & reading).total() for truth, reading in counts)
    return 100 * 2 * shared / max(1, sum((truth + reading).total() for truth, reading in counts))

"""From the order in which a line's glyphs stand to that in which they are read."""

import re
import unicodedata
from collections.abc import Sequence

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
# Unicode's classes, as one letter each: a letter of either direction, a digit, what stands in a number, or beside one.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ",", "ES": ",", "ET": "%"}
_NUMBER = "%*9(?:,?9)*%*"
_LEFT_RUN = re.compile(f"(?:{_NUMBER})?L(?:[^R]*[L9])?%*|{_NUMBER}|.")
_RIGHT_RUN = re.compile("R(?:[^L]*R)?|.")


def logical_order(texts: Sequence[str]) -> list[tuple[int, str]]:
    """Take the glyphs from the left. Return the place and the text of each."""
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(text[0]), " ") for text in texts)
    if "R" not in classes:
        return list(enumerate(texts))
    letters = re.sub("[^LR]", "", classes)
    mainly_right = letters[0] == "R" if letters[0] == letters[-1] else letters.count("R") >= letters.count("L")
    if mainly_right or letters.count("R") > letters.count("L"):
        order = _from_the_right(classes, 0, len(classes))
    else:
        order = [at for run in _RIGHT_RUN.finditer(classes) for at in _from_the_right(classes, *run.span())]
    ordered = [texts[at] for at in order]
    # Fonts differ in whether a bracket's code says how it looks or what it does.
    for opening, closing in ("()", "[]", "{}"):
        places = [index for index, text in enumerate(ordered) if text in (opening, closing)]
        for first, second in zip(places[::2], places[1::2], strict=False):
            ordered[first], ordered[second] = opening, closing
    return list(zip(order, ordered, strict=True))


def _from_the_right(classes: str, start: int, end: int) -> list[int]:
    return [at for run in reversed(list(_LEFT_RUN.finditer(classes, start, end))) for at in range(*run.span())]

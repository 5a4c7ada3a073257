"""Looking things up in a PDF that may hold anything anywhere."""

from collections.abc import Iterator

from pikepdf import Array, Dictionary, Object, Pdf, Stream

# The sides of a page that PDF/A allows, and Acrobat opens.
MIN_POINTS, MAX_POINTS = 3, 14_400


def entry(owner: Object, key: str) -> Object:
    found = owner.get(key)
    return found if isinstance(found, Dictionary) else Dictionary()


def listed(value: object) -> list[Object]:
    """Many entries hold one object or an array of them."""
    return [item for item in (value if isinstance(value, Array) else [value]) if isinstance(item, Object)]


def containers(pdf: Pdf) -> Iterator[Object]:
    """Yield each dictionary, stream and array that is in use. What the caller then takes out of one is not visited."""
    waiting: list[object] = [pdf.trailer]
    seen: set[tuple[int, int]] = set()
    while waiting:
        found = waiting.pop()
        if isinstance(found, Dictionary | Stream | Array) and not (found.is_indirect and found.objgen in seen):
            seen.add(found.objgen)
            yield found
            waiting += list(found) if isinstance(found, Array) else [value for _, value in found.items()]


def dictionaries(pdf: Pdf) -> Iterator[Object]:
    return (found for found in containers(pdf) if not isinstance(found, Array))


def drop(owner: Object, *keys: str) -> bool:
    """Return whether any was there."""
    present = [key for key in keys if key in owner]
    for key in present:
        del owner[key]
    return bool(present)


def copied(dictionary: Object) -> Object:
    return Dictionary(dict(dictionary.items()))

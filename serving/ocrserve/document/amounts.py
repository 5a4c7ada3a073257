"""Amounts as they are printed, in any of the usual ways."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

MINUS = "-\N{MINUS SIGN}\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{FIGURE DASH}\N{EN DASH}\N{EM DASH}\uff0d"
CODES = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MXN MYR NGN NOK "
    "NZD PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
UNIT = (
    rf"(?:US|AU|CA|HK|NZ|NT|[ACRS])?\$|[¢-¥₠-₿￠￡￥元円]|{CODES.replace(' ', '|')}|[kK]r\.?|Fr\.|Rs\.?|Rp|zł|Kč|Ft|lei"
)
# The marks of a debit and a credit, in English, German and Dutch.
DEBITS, CREDITS = ("dr", "db", "d", "s", "af", "od"), ("cr", "c", "h", "bij")
SIGN = rf"[+{re.escape(MINUS)}]"
AMOUNT = re.compile(
    rf"(?P<open>\()? ?(?P<lead>{SIGN})? ?(?P<before>{UNIT})? ?(?P<late_open>\()?(?P<inner>{SIGN})? ?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019 ]*[0-9])?) ?(?P<early_close>\))?(?P<early>{SIGN})? ?(?P<after>{UNIT}|%)? ?"
    rf"(?P<close>\))?(?P<trail>{SIGN})? ?(?:(?P<side>(?i:{'|'.join(DEBITS + CREDITS)}))\.?)?"
)
# Thousands, or India's lakhs.
WHOLE = re.compile(r"0?|[1-9][0-9]*|[1-9][0-9]{0,2}(\D)(?:[0-9]{3}\1)*[0-9]{3}|[1-9][0-9]?,(?:[0-9]{2},)+[0-9]{3}")
MAX_LENGTH = 48


class Amount(NamedTuple):
    value: Decimal
    """With its sign or brackets, but without its side."""
    has_sign: bool
    grouped: bool
    before: str
    after: str
    """The currency, or a percent sign."""
    side: str
    """The mark of a debit or credit, as printed."""

    @property
    def decimals(self) -> int:
        return -int(self.value.as_tuple().exponent)

    @property
    def is_debit(self) -> bool:
        return self.side.lower() in DEBITS

    @property
    def signed(self) -> Decimal:
        """A debit is negative."""
        return -self.value if self.is_debit else self.value


def readings(text: str) -> dict[str, Amount]:
    """Return what a text means for each decimal mark that fits it: 1,234 has two readings, and 007 none."""
    if len(text) > MAX_LENGTH or not (match := AMOUNT.fullmatch(" ".join(text.split()))):
        return {}
    signs = [sign for sign in match.group("lead", "inner", "early", "trail") if sign]
    opened, closed = (sum(map(bool, match.group(*g))) for g in (("open", "late_open"), ("close", "early_close")))
    if opened != closed or len(signs) + opened + bool(match["side"]) > 1:
        return {}
    sign, found = "-" if opened or signs not in ([], ["+"]) else "", {}
    about = [part or "" for part in match.group("before", "after", "side")]
    for mark in ".,":
        whole, marked, fraction = match["digits"].partition(mark)
        # A lone letter after a whole number is more often a seat or a size.
        if WHOLE.fullmatch(whole) and (fraction.isdecimal() if marked else len(match["side"] or "") != 1):
            digits = re.sub(r"\D", "", whole)
            found[mark] = Amount(Decimal(f"{sign}0{digits}.{fraction}"), bool(signs or opened), digits != whole, *about)
    return found


def amounts_of(texts: Sequence[str], *, guess: bool = False) -> list[Amount | None]:
    """Read the cells of a column. One with two meanings needs the others to agree on the decimal mark, or a guess."""
    found = [readings(text) for text in texts]
    marks = Counter(mark for ways in found if len(ways) == 1 for mark in ways)

    def chosen(ways: dict[str, Amount]) -> Amount | None:
        if len(set(ways.values())) == 1:
            return next(iter(ways.values()))
        if len(marks) == 1 or (marks and guess):
            return ways.get(marks.most_common(1)[0][0])
        return min(ways.values(), key=lambda way: way.decimals, default=None) if guess else None

    return list(map(chosen, found))

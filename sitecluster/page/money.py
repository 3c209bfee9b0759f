"""Amounts of money in a text, and their currencies."""

import re
from decimal import Decimal
from functools import lru_cache

from sitecluster.page.numbers import NUMBER, as_number

_CODES = (
    "AED ARS AUD BDT BGN BHD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JOD JPY KES KRW KWD KZT "
    "LKR MAD MXN MYR NGN NOK NZD OMR PEN PHP PKR PLN QAR RON RSD RUB SAR SEK SGD THB TND TRY TWD UAH USD VND ZAR"
)
# The signs that only one currency has. $, ¥, kr and Rs are of several.
_CODE_OF_SIGN = {
    "€": "EUR", "euro": "EUR", "euros": "EUR", "Euro": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "원": "KRW", "₽": "RUB",
    "руб": "RUB", "₺": "TRY", "TL": "TRY", "₴": "UAH", "грн": "UAH", "₪": "ILS", "₫": "VND", "đ": "VND", "₱": "PHP",
    "฿": "THB", "บาท": "THB", "₦": "NGN", "₸": "KZT", "₾": "GEL", "zł": "PLN", "Kč": "CZK", "Ft": "HUF", "lei": "RON",
    "Lei": "RON", "лв": "BGN", "円": "JPY", "元": "CNY", "Rp": "IDR", "RM": "MYR", "R$": "BRL", "US$": "USD", "U$S": "USD",
    "C$": "CAD", "CA$": "CAD", "CDN$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD", "HK$": "HKD", "S$": "SGD",
    "MX$": "MXN", "NT$": "TWD", "US $": "USD", "AU $": "AUD", "S/": "PEN", "KSh": "KES",
    "тг": "KZT", "৳": "BDT", "ر.س": "SAR", "د.إ": "AED", "kn": "HRK", "din": "RSD", "RMB": "CNY", "E£": "EGP",
}  # fmt: skip
_SHARED_SIGNS = ("$", "¥", "￥", "kr", "Kr", "Rs", "Fr", "р.")
_IN_MILLS = ("KWD", "BHD", "OMR", "JOD", "TND")
_SCALES = {
    "k": 10**3, "K": 10**3, "тыс": 10**3, "万": 10**4, "萬": 10**4, "만": 10**4, "lakh": 10**5, "Lakh": 10**5, "Lac": 10**5,
    "m": 10**6, "M": 10**6, "mn": 10**6, "Mio": 10**6, "mln": 10**6, "млн": 10**6, "million": 10**6, "Million": 10**6,
    "millions": 10**6, "Millionen": 10**6, "millones": 10**6, "crore": 10**7, "Crore": 10**7, "Cr": 10**7, "億": 10**8,
    "亿": 10**8, "억": 10**8, "B": 10**9, "bn": 10**9, "Mrd": 10**9, "billion": 10**9, "Billion": 10**9, "thousand": 10**3,
}  # fmt: skip
FREE = re.compile(r"(?i)free|gratis|gratuit|kostenlos|бесплатно|無料|免费")


def _any_of(words: list[str]) -> str:
    """A regex for the words. One in a spaced script must not be a part of a longer word."""

    def bounded(word: str) -> str:
        before, after = (end.isalpha() and end.lower() != end.upper() for end in (word[0], word[-1]))
        # The look back comes after the first letter, by which the regex passes over most words at once.
        return re.escape(word[0]) + r"(?<![^\W\d].)" * before + re.escape(word[1:]) + r"(?![^\W\d])" * after

    return "(?:" + "|".join(map(bounded, sorted(words, key=len, reverse=True))) + ")"


_SIGNS = [*_CODES.split(), *_CODE_OF_SIGN, *_SHARED_SIGNS]
_CURRENCY, _SCALE = _any_of(_SIGNS), _any_of(list(_SCALES))
_RAND = r"(?<![\w-])R(?= ?\d[\d ,]*\.\d\d(?!\d)| \d{3})"
MONEY = re.compile(
    rf"(?P<minus>(?<![\w.,] )(?<![\w.,])[-−])?(?:(?P<before>{_CURRENCY}|{_RAND})(?:(?<=[^\W\d])\.)?\s?\$?(?P<first>{NUMBER})"
    rf"(?:[.,][-–]+)?(?:(?:\s(?!m\b))?(?P<scale>{_SCALE})(?![²³2]))?(?:\s?(?P<code>{_any_of(_CODES.split())})(?!\s?\$?\d))?"
    rf"|(?<![\w.,/])(?P<second>{NUMBER})(?:[.,:][-–]+)?\s?(?:(?P<times>{_SCALE})\.?\s?)?(?P<after>{_CURRENCY})"
    r"(?:(?P<cents>(?<=€)\d\d)(?![\d.,])|(?!\d)))"
)
_DIGIT, _A_SIGN = re.compile(r"\d"), re.compile(_any_of([*_SIGNS, "R"]))
_SYMBOLS = "".join({sign for word in _SIGNS for sign in word if not sign.isascii() or sign == "$"})
MAY_HOLD_A_SIGN = re.compile(rf"[{_SYMBOLS}]|[A-Z]{{2}}|\b(?:[kK]r|kn|din|KSh|R[ps]?|F[rt]|[lL]ei|[eE]uro)")
"""A quick test that spares most texts the search for money."""


@lru_cache(maxsize=1 << 14)
def amounts_in(text: str) -> tuple[re.Match[str], ...]:
    is_likely = _DIGIT.search(text) and MAY_HOLD_A_SIGN.search(text) and _A_SIGN.search(text)
    return tuple(MONEY.finditer(text)) if is_likely else ()


def is_price(text: str) -> bool:
    """Whether a text is one amount, and nothing else."""
    found = amounts_in(text) if len(text) < 40 else ()
    return len(found) == 1 and not any(map(str.isalnum, text.replace(found[0][0], "")))


def digits_of(text: str) -> str:
    """The number of a text's first amount, or else the text."""
    found = amounts_in(text)
    return (found[0]["first"] or found[0]["second"]) if found else text


def in_mills(number: str, currency: str) -> str:
    """Return a bare amount with its currency if that has three decimals, so that they are not read as thousands."""
    return f"{number} {currency}" if currency in _IN_MILLS and as_number(number) is not None else number


@lru_cache(maxsize=1 << 12)
def as_price(text: str, decimal: str = "") -> float | None:
    """The first amount in a text, or the bare number that it is. Few prices have three decimals, so 1.299 is 1299."""
    if not (amounts := amounts_in(text)):
        number = 0 if FREE.fullmatch(text) else as_number(text.rstrip(".,-–"), decimal)
        return None if number is None else float(number)
    found = amounts[0]
    scale = _SCALES.get(found["scale"] or found["times"], 1)
    is_in_mills = sign_of(text) in _IN_MILLS
    number = as_number(digits_of(text), decimal or "." * (scale > 1 or is_in_mills))
    if number is None:
        return None
    amount = float(Decimal(str(number)) * scale + Decimal(found["cents"] or 0) / 100)
    return -amount if found["minus"] else amount


def sign_of(text: str) -> str:
    """The currency of a text's first amount, as it is written."""
    found = amounts_in(text)
    return (found[0]["code"] or found[0]["before"] or found[0]["after"]) if found else ""


def currency_of(text: str, declared: str = "") -> str:
    """The ISO 4217 code, if the sign says which or the page has `declared` one that may have this sign; else the sign."""
    sign = sign_of(text)
    if sign in _CODE_OF_SIGN or sign in _CODES.split():
        return _CODE_OF_SIGN.get(sign, sign)
    has_another_sign = sign and declared in ("EUR", "GBP")
    return sign if has_another_sign or not re.fullmatch("[A-Z]{3}", declared) else declared

"""Which of the amounts that a page shows is the price to pay, and which was the price before."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice, takewhile

from sitecluster.hashing import text_number
from sitecluster.page.html import Element, is_small, lineage
from sitecluster.page.money import MAY_HOLD_A_SIGN, amounts_in, as_price, is_price
from sitecluster.page.teasers import Teaser
from sitecluster.page.text import is_hidden, line_of, raw_text_of, words_about

_FORMER = re.compile(
    r"(?i)(?<![a-z])(?:old|was|before|previous\w*|former\w*|reg|regular\w*|list|compare\w*|retail|rrp|srp|uvp|msrp|orig\w*"
    r"|statt|vorher|ancien|antes|normal)(?![a-z])|(?:old|was|list|regular|compare)price|price(?:old|was)"
)
_CURRENT = re.compile(
    r"(?i)(?<![a-z])(?:sale|special|now|final|current|our|new|deal|offer|promo\w*|reduced|discounted|actual|jetzt|ahora)(?![a-z])"
)
_NO_PRICE = re.compile(
    r"(?i)(?<![a-z])(?:sav(?:e|ings?)|off|shipping|deliver\w*|postage|versand\w*|livraison|env[ií]o|frete|sparen?|ahorr\w*"
    r"|[eé]conom\w*|instal+ments?|payments?|financ\w*|klarna|afterpay|affirm|cuotas?|parcela\w*|deposit|pfand|fee|coupon"
    r"|voucher|cashback|rewards?|points|orders?|spend|subtotal|unit.?price|price.?per|base.?price|grundpreis|warranty"
    r"|members?|used|discount(?![a-z]|.?price))(?![a-z])"
)
_A_RATE = re.compile(
    r"(?i)^\s*\*?(?:/|per |pro |par |a )\s*(?:\d+ ?)?(?:mo|month|monat|mois|mes|kg|g|l|ml|oz|lb|100)\b"
)
_WITHOUT_TAX = re.compile(
    r"(?i)\b(?:ex|exc|excl\w*|exkl|zzgl|sin|without|netto)\b\.? ?(?:\d+ ?% )?(?:vat|tax|mwst|iva|btw|gst)|\bHT\b"
)
_CALLED_NET = re.compile(r"(?:price|ex\w*|without|no)[-_]+(?:tax|vat)|[-_]net(?:to)?\b")
_CALLED_PRICE = re.compile(r"(?i)pri[cxj]|pre[iczç]|pris|cena|cost|money|amount|цена|价|価|價|가격|fiyat")
# An amount's own words are within so many characters. More on its line make it a part of a sentence.
_AROUND, _SENTENCE = 30, 50
# A reduced price stands within so many ancestors of the former one, in an element with few parts.
_BOX_DEPTH, _BOX_PARTS = 4, 50
_DEEPEST_CUT = 0.05
_LONGEST_ROW = 400
# What speaks for an amount being the price, and against it.
_WEIGHTS = {
    "declared": 2.5,
    "called_price": 1.0,
    "current": 0.3,
    "former": -0.3,
    "secondary": -0.8,
    "other": -2.5,
    "sentence": -1.0,
}
_FOR_NEARNESS = 2.0
# So much shows a price by itself; and so much overrules a declared price that the page does not show.
_ENOUGH, _CONVINCING = 1.3, 2.2


@dataclass(eq=False)
class Amount:
    """One amount of money that a page shows."""

    text: str
    element: Element
    is_struck: bool

    @cached_property
    def value(self) -> float:
        return as_price(self.text) or 0.0

    @cached_property
    def _around(self) -> tuple[str, str]:
        """The words before and after it, up to the next amounts."""
        before, _, after = self._line().partition(self.text)
        earlier, later = amounts_in(before), amounts_in(after)
        # Words between two amounts belong to the second.
        return before[earlier[-1].end() :] if earlier else before, "" if later and after[:1] != "/" else after

    def _line(self) -> str:
        """Return the amount with its label, which may stand in an ancestor."""
        line = line_of(self.element)
        for above in islice(self.element.iterancestors(), 2):
            if not is_price(line) or not is_small(above, 8) or self.text not in (wider := line_of(above)):
                break
            is_labelled = len(wider) < _SENTENCE or self.element.tag in ("span", "b", "strong")
            if is_labelled and next(above.iter("h1", "h2", "h3", "a", "button"), None) is None:
                line = wider
        return line

    @cached_property
    def _own_words(self) -> list[str]:
        """Its label, and the classes of the elements that hold no other amount, from the inside out."""
        holders = lineage(self.element, 2)
        enclosing = (
            e
            for e in holders
            if e is self.element or (is_small(e, 8) and len(amounts_in(raw_text_of(e))) <= 1)
        )
        return [self._around[0][-_AROUND:], *map(words_about, enclosing)]

    @cached_property
    def _role(self) -> re.Pattern[str] | None:
        return next(
            (role for words in self._own_words for role in (_FORMER, _CURRENT) if role.search(words)), None
        )

    @property
    def is_former(self) -> bool:
        return self.is_struck or self._role is _FORMER

    @property
    def is_current(self) -> bool:
        return self._role is _CURRENT

    @cached_property
    def is_other(self) -> bool:
        """A saving, a fee, an instalment or a price by weight."""
        after = self._around[1]
        is_a_saving = (
            re.match(r"(?i)\s*(?:off|discount|saved?|shipping|delivery|gespart)\b", after) or self.value < 0
        )
        return bool(
            is_a_saving
            or _NO_PRICE.search(" ".join(self._own_words))
            or self._around[0].rstrip().endswith(("+", " x"))
        )

    @property
    def is_secondary(self) -> bool:
        """It is the price only if the page shows no plainer one."""
        is_net = _WITHOUT_TAX.search(" ".join(self._around)) or _CALLED_NET.search(
            " ".join(self._own_words[1:])
        )
        return bool(is_net or _A_RATE.match(self._around[1]))

    @property
    def has_words(self) -> bool:
        return any(map(str.isalpha, "".join(self._around)))

    @property
    def is_plain(self) -> bool:
        """Whether it has no words, or such as call it a price. Other words make it the amount of something else."""
        return self.evidence > 0 or not self.has_words

    @cached_property
    def evidence(self) -> float:
        """How much its own words and markup say that it is the price."""
        markup = map(words_about, lineage(self.element, 2))
        signs = {
            "called_price": _CALLED_PRICE.search(" ".join((self._around[0][-_AROUND:], *markup))),
            "current": self.is_current,
            "former": self.is_former,
            "secondary": self.is_secondary,
            "other": self.is_other,
            "sentence": len("".join(self._around)) > _SENTENCE,
        }
        return sum(_WEIGHTS[name] for name, is_shown in signs.items() if is_shown)


def _holder_of(
    element: Element, strikes: Callable[[Element], bool], line: Callable[[Element], str]
) -> Element | None:
    """Return the element with the whole amount of which this one has the sign. Its digits may stand beside it."""
    holder, whole = None, ""
    for other in takewhile(lambda other: is_small(other, 12), lineage(element, 3)):
        text = line(other)
        if whole and (not is_price(text) or len(text) < len(whole)):
            break
        if amounts_in(text) and len(text) > len(whole):
            holder, whole = other, text
        if strikes(other) or is_hidden(other):
            break
    return holder


def amounts_among(texts: Iterable[tuple[str, Element]], strikes: Callable[[Element], bool]) -> list[Amount]:
    """The amounts that some pieces of text show, each once."""
    found: dict[tuple[Element, str], Amount] = {}
    line = cache(line_of)
    for text, element in texts:
        if not (MAY_HOLD_A_SIGN.search(text) if len(text) < 6 else amounts_in(text)):
            continue
        holder = _holder_of(element, strikes, line)
        whole = amounts_in(text if holder is None else line(holder))
        # A text with several amounts shares them with its element's children, which have their own turn.
        matches = whole if len(whole) == 1 else amounts_in(text)
        holder = element if holder is None else holder
        for match in matches:
            is_struck = any(map(strikes, lineage(holder, 2)))
            found.setdefault((holder, match[0]), Amount(match[0].strip(), holder, is_struck))
    return list(found.values())


class Prices:
    """Chooses among the amounts that are about one subject."""

    def __init__(
        self, amounts: list[Amount], declared: Sequence[str], nearness: Callable[[Element], float]
    ) -> None:
        """Of the `declared` prices, the first is that of the variant which the page is for."""
        self._amounts = [amount for amount in amounts if amount.value]
        self._declared = declared
        self._declared_values = {as_price(text, mark) for text in declared for mark in ("", ".")}
        self._nearness = nearness
        self._chosen: Amount | None = None

    def _is_declared(self, amount: Amount) -> bool:
        return amount.value in self._declared_values

    def _merit(self, amount: Amount) -> float:
        nearness = _FOR_NEARNESS * self._nearness(amount.element)
        return amount.evidence + nearness + _WEIGHTS["declared"] * self._is_declared(amount)

    def _beside(self, amount: Amount) -> Iterator[Amount]:
        """The other prices in the smallest box that has any."""
        for box in lineage(amount.element, _BOX_DEPTH):
            if not is_small(box, _BOX_PARTS):
                return
            inside = set(box.iter())
            others = [
                other for other in self._amounts if other.element in inside and other.value != amount.value
            ]
            if others := [other for other in others if not other.is_other and not other.is_secondary]:
                yield from others
                return

    def _to_pay(self, amount: Amount) -> Amount | None:
        """Return the amount itself, or the reduced price that stands beside it."""
        payable = (other for other in self._beside(amount) if not other.is_former)
        lower = [other for other in payable if _DEEPEST_CUT * amount.value < other.value < amount.value]
        if len(lower) == 1 and _is_a_wordless_cut(amount, lower[0]) and not self._is_declared(amount):
            return lower[0]
        return next(filter(partial(_is_reduced_to, amount), lower), None if amount.is_struck else amount)

    def _is_refuted(self, amount: Amount) -> bool:
        """A price's place may hold something else on this page, while a likelier amount is declared too."""
        best = self._best
        if best is None or not self._is_declared(best) or self._is_declared(amount):
            return amount.is_other
        return amount.is_other or amount.evidence < min(best.evidence, 0.5)

    def amount_within(self, elements: Iterable[Element]) -> Amount | None:
        """The price to pay, if it is in one of the elements or takes the place of one that is."""
        for element in elements:
            inside = set(element.iter())
            shown_here = [a for a in self._amounts if a.element in inside or _is_all_of(a, element)]
            if shown_here and (
                chosen := self._to_pay(max(shown_here, key=lambda a: (not a.is_struck, a.evidence)))
            ):
                return None if self._is_refuted(chosen) else chosen
        return None

    def within(self, elements: Iterable[Element]) -> str:
        """The same as text. The former price and the currency are then those of this amount."""
        self._chosen = self.amount_within(elements)
        return self._chosen.text if self._chosen else ""

    @cached_property
    def _best(self) -> Amount | None:
        for amount in sorted(self._amounts, key=self._merit, reverse=True)[:3]:
            is_plain = amount.is_plain or self._is_declared(amount)
            least = _ENOUGH if not self._declared or self._is_declared(amount) else _CONVINCING
            if is_plain and self._merit(amount) >= least and (payable := self._to_pay(amount)):
                return payable
        return None

    @property
    def shown(self) -> Amount | None:
        return self._chosen or self._best

    def as_listed(self, listed: str) -> Amount | None:
        """The amount that a list gives for the page, unless the page says what its price is."""
        best = self.shown
        if best and (self._is_declared(best) or best.value == as_price(listed) or not listed):
            return best
        same = (
            amount for amount in self._amounts if amount.value == as_price(listed) and not amount.is_other
        )
        return next((twin for twin in same if self._to_pay(twin) is twin), best)

    @property
    def price(self) -> str:
        """What the page shows wins. A declared price stands in where it shows none, unless it is struck out there."""
        if self.shown:
            return self.shown.text
        struck = {amount.value for amount in self._amounts if amount.is_struck}
        return next((text for text in self._declared[:1] if as_price(text) not in struck), "")

    @property
    def regular(self) -> str:
        if (shown := self.shown) is None:
            return ""
        higher = (other for other in self._beside(shown) if other.value > shown.value)
        former = (
            high
            for high in higher
            if high.is_former or (high.is_current != shown.is_current and high.is_plain)
        )
        return next((amount.text for amount in former), "")


def _is_all_of(amount: Amount, element: Element) -> bool:
    """Whether an element has only a part of an amount, such as its whole number."""
    return amount.element in islice(element.iterancestors(), 2) and is_price(line_of(amount.element))


def _is_reduced_to(amount: Amount, lower: Amount) -> bool:
    if amount.is_current:
        # "Reduced from" and "on sale from" stand before the higher amount.
        is_beside = amount.element.getparent() is lower.element.getparent()
        return amount.is_former or (amount.has_words and not lower.has_words and is_beside)
    return amount.is_former or lower.is_current


def _is_a_wordless_cut(amount: Amount, lower: Amount) -> bool:
    """Whether two bare amounts stand side by side in unlike elements. Like ones hold a range, or variants."""
    first, second = amount.element, lower.element
    are_unlike = (first.tag, first.get("class")) != (second.tag, second.get("class"))
    is_explained = amount.has_words or lower.has_words or amount.is_current
    return not is_explained and first.getparent() is second.getparent() and are_unlike


def prices_in(teasers: Iterable[tuple[Teaser, Element]]) -> list[tuple[int, str, int]]:
    """For each row of a list with just one amount, return the key of its link, the amount, and a digest of the rest."""
    found = {}
    for teaser, block in teasers:
        text = line_of(block) if len(block) and teaser.key not in found else ""
        if len(text) < _LONGEST_ROW and len(amounts := amounts_in(text)) == 1:
            found[teaser.key] = teaser.key, amounts[0][0], text_number(text.replace(amounts[0][0], ""))
    return list(found.values())

"""Which of the amounts that a page shows is the price to pay, and which was the price before."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sitecluster.pages.hidden import is_hidden
from sitecluster.pages.html import Element
from sitecluster.records.reading.text import line_of, words_about
from sitecluster.records.subject.layout import is_small
from sitecluster.records.values.money import MAY_HOLD_A_SIGN, amounts_in, as_price, is_price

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
        line = line_of(self.element)
        for above in islice(self.element.iterancestors(), 2):
            if not is_price(line) or not is_small(above, 8) or self.text not in (wider := line_of(above)):
                break
            is_labelled = len(wider) < _SENTENCE or self.element.tag in ("span", "b", "strong")
            line = (
                wider
                if is_labelled and next(above.iter("h1", "h2", "h3", "a", "button"), None) is None
                else line
            )
        before, _, after = line.partition(self.text)
        earlier, later = amounts_in(before), amounts_in(after)
        # Words between two amounts belong to the second.
        return before[earlier[-1].end() :] if earlier else before, "" if later and after[:1] != "/" else after

    @cached_property
    def _markup(self) -> list[str]:
        return [words_about(element) for element in (self.element, *islice(self.element.iterancestors(), 2))]

    @cached_property
    def _own_words(self) -> list[str]:
        """Its label, and the classes of the elements that hold no other amount, from the inside out."""
        holders = (self.element, *islice(self.element.iterancestors(), 2))
        enclosing = (
            e for e in holders if e is self.element or (is_small(e, 8) and len(amounts_in(_all_text(e))) <= 1)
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

    @cached_property
    def evidence(self) -> float:
        """How much its own words and markup say that it is the price."""
        signs = {
            "called_price": _CALLED_PRICE.search(" ".join((self._around[0][-_AROUND:], *self._markup))),
            "current": self.is_current,
            "former": self.is_former,
            "secondary": self.is_secondary,
            "other": self.is_other,
            "sentence": len("".join(self._around)) > _SENTENCE,
        }
        return sum(_WEIGHTS[name] for name, is_shown in signs.items() if is_shown)


def _all_text(element: Element) -> str:
    return " ".join("".join(map(str, element.itertext())).split())


def _holder_of(element: Element, strikes: Callable[[Element], bool]) -> Element | None:
    """The element with the whole amount of which this one has the sign. Its number and its cents may stand beside it."""
    holder = None
    for other in (element, *islice(element.iterancestors(), 3)):
        if other is not element and not is_small(other, 12):
            break
        text = line_of(other)
        if holder is not None and (not is_price(text) or len(text) < len(line_of(holder))):
            break
        if amounts_in(text) and (holder is None or len(text) > len(line_of(holder))):
            holder = other
        if strikes(other) or is_hidden(other):
            break
    return holder


def amounts_among(texts: Iterable[tuple[str, Element]], strikes: Callable[[Element], bool]) -> list[Amount]:
    """The amounts that some pieces of text show, each once."""
    found: dict[tuple[Element, str], Amount] = {}
    for text, element in texts:
        if not MAY_HOLD_A_SIGN.search(text) or not (len(text) < 6 or amounts_in(text)):
            continue
        holder = _holder_of(element, strikes) if is_small(element, 12) else None
        whole = amounts_in(" ".join(text.split()) if holder is None else line_of(holder))
        # A text with several amounts shares them with its element's children, which have their own turn.
        matches = whole if len(whole) == 1 else amounts_in(" ".join(text.split()))
        holder = element if holder is None else holder
        for match in matches:
            is_struck = any(map(strikes, (holder, *islice(holder.iterancestors(), 2))))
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

    def _merit(self, amount: Amount) -> float:
        is_declared = amount.value in self._declared_values
        return (
            amount.evidence
            + _FOR_NEARNESS * self._nearness(amount.element)
            + _WEIGHTS["declared"] * is_declared
        )

    def _beside(self, amount: Amount) -> Iterator[Amount]:
        """The other prices in the smallest box that has any."""
        for box in (amount.element, *islice(amount.element.iterancestors(), _BOX_DEPTH)):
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
        """The amount itself, or the reduced price that stands beside it."""
        lower = [
            other
            for other in self._beside(amount)
            if _DEEPEST_CUT * amount.value < other.value < amount.value and not other.is_former
        ]
        for other in lower:
            is_unexplained = (
                len(lower) == 1 and not other.has_words and not amount.has_words and not amount.is_current
            )
            # "Reduced from" and "on sale from" stand before the higher amount.
            is_reduced = (
                amount.is_former
                or (other.is_current and not amount.is_current)
                or (
                    amount.is_current
                    and amount.has_words
                    and not other.has_words
                    and _is_next_to(other, amount)
                )
            )
            if is_reduced or (
                is_unexplained and amount.value not in self._declared_values and _are_unlike(other, amount)
            ):
                return other
        return None if amount.is_struck else amount

    def amount_within(self, elements: Iterable[Element]) -> Amount | None:
        """The price to pay, if it is in one of the elements or takes the place of one that is."""
        for element in elements:
            inside = set(element.iter())
            shown_here = [a for a in self._amounts if a.element in inside or _is_all_of(a, element)]
            if shown_here and (
                chosen := self._to_pay(max(shown_here, key=lambda a: (not a.is_struck, a.evidence)))
            ):
                best = self._best
                # The place may hold something else on this page, while a likelier amount is declared too.
                is_refuted = (
                    best
                    and best.value in self._declared_values
                    and chosen.value not in self._declared_values
                    and chosen.evidence < min(best.evidence, 0.5)
                )
                return None if is_refuted or chosen.is_other else chosen
        return None

    def within(self, elements: Iterable[Element]) -> str:
        """The same as text. The former price and the currency are then those of this amount."""
        self._chosen = self.amount_within(elements)
        return self._chosen.text if self._chosen else ""

    @cached_property
    def _best(self) -> Amount | None:
        for amount in sorted(self._amounts, key=self._merit, reverse=True)[:3]:
            is_confirmed = not self._declared or amount.value in self._declared_values
            is_plain = amount.evidence > 0 or not amount.has_words or amount.value in self._declared_values
            if (
                is_plain
                and self._merit(amount) >= (_ENOUGH if is_confirmed else _CONVINCING)
                and (payable := self._to_pay(amount))
            ):
                return payable
        return None

    @property
    def shown(self) -> Amount | None:
        return self._chosen or self._best

    def as_listed(self, listed: str) -> Amount | None:
        """The amount that a list gives for the page, unless the page says what its price is."""
        best = self.shown
        if best and (best.value in self._declared_values or best.value == as_price(listed) or not listed):
            return best
        same = (
            amount for amount in self._amounts if amount.value == as_price(listed) and not amount.is_other
        )
        return next(
            (twin for twin in same if self._to_pay(twin) is twin),
            best,
        )

    @property
    def price(self) -> str:
        """What the page shows wins. A declared price stands in where it shows none, unless it is struck out there."""
        if self.shown:
            return self.shown.text
        struck = {amount.value for amount in self._amounts if amount.is_struck}
        return next((text for text in self._declared[:1] if as_price(text) not in struck), "")

    @property
    def regular(self) -> str:
        shown = self.shown
        former = (other for other in self._beside(shown) if other.value > shown.value) if shown else ()
        return next(
            (
                other.text
                for other in former
                if other.is_former or other.is_current != (shown and shown.is_current)
            ),
            "",
        )


def _is_all_of(amount: Amount, element: Element) -> bool:
    """Whether an element has only a part of an amount, such as its whole number."""
    return amount.element in islice(element.iterancestors(), 2) and is_price(line_of(amount.element))


def _is_next_to(one: Amount, other: Amount) -> bool:
    return one.element.getparent() is other.element.getparent()


def _are_unlike(one: Amount, other: Amount) -> bool:
    """Like elements hold the ends of a range, or the prices of variants."""
    first, second = one.element, other.element
    return first.getparent() is second.getparent() and (first.tag, first.get("class")) != (
        second.tag,
        second.get("class"),
    )

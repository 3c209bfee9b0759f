"""Whether words about availability mean that a thing can be bought."""

import re
from functools import lru_cache

_OUT = re.compile(
    r"(?i)out.?of.?stock|sold.?out|\bunavailable|discontinued"
    r"|\bno stock|(?<![\d.,])0 (?:in stock|left|available)|stock:? 0\b|\boos\b|back in stock (?:soon|on|in)"
    r"|ausverkauft|vergriffen|épuisé|rupture|indisponible|agotado|sin (?:stock|existencias)|esaurito|esgotado|indisponível"
    r"|uitverkocht|niedostępn|wyprzedan|slutsåld|udsolgt|utsolgt|vyprodáno|tükendi|stokta yok|stok habis"
    r"|在庫(?:なし|切れ)|売り?切れ|缺货|售罄|품절"
)
# Any wording of "in stock" may be denied. The denial stands before it, with at most two words between.
_DENIAL = re.compile(
    r"(?i)\b(?:no|not|non|não|nao|pas|plus|nicht|kein\w*|niet|geen|nie|brak|ne|není|ej|inte|ikke|не|нет|немає)\b\s+"
)
_IN = re.compile(
    r"(?i)\bin.?stock|^(?:currently |now |\d+ )?available(?: now| online| immediately)?\W*$|limited.?availability|\blow stock"
    r"|(?:only |^)\d+ (?:items? |units? )?left|online.?only|in.?store.?only|auf lager|(?:sofort |^)(?:lieferbar|verfügbar)|vorrätig"
    r"|en stock|^dispon[ií](?:ble|bile|vel)\W*$|hay existencias|em (?:estoque|stock)|op voorraad|^dostępny|w magazynie"
    r"|в наличии|в наявності|i lager|på lager|skladem|stokta|在庫あり|有货"
)
# These say "in stock" only when they stand alone, but denied they always say the opposite.
_CAN_BE_HAD = re.compile(r"(?i)available|lieferbar|verfügbar|leverbaar|dispon[ií]")
_LATER = re.compile(r"(?i)pre.?(?:order|sale)|back.?order|made.?to.?order|coming soon|vorbestell|précommande")


def _is_denied(text: str) -> bool:
    # A count after such a word is of what there is, as in "no fewer than 10 available".
    rests = (re.split(r"\d", text[denial.end() :])[0].split(" ") for denial in _DENIAL.finditer(text))
    return any(
        _IN.match(" ".join(words[skipped:])) or _CAN_BE_HAD.match(" ".join(words[skipped:]))
        for words in rests
        for skipped in range(3)
    )


def in_stock(text: str) -> bool | None:
    """None for words that say neither, such as those of a thing that can be ordered but is not there yet."""
    if _OUT.search(text) or _is_denied(text):
        return False
    return True if _IN.search(text) and not _LATER.search(text) else None


@lru_cache(maxsize=1 << 13)
def speaks_of_stock(text: str) -> bool:
    return in_stock(text) is not None or _LATER.match(text) is not None

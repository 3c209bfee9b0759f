"""Whether words about availability mean that a thing can be bought."""

import re

_OUT = re.compile(
    r"(?i)out.?of.?stock|sold.?out|\bunavailable|\b(?:not|no longer) (?:currently )?(?:available|in stock)|discontinued"
    r"|\bno stock|(?<![\d.,])0 (?:in stock|left|available)|stock:? 0\b|\boos\b|back in stock (?:soon|on|in)"
    r"|ausverkauft|vergriffen|nicht (?:mehr )?(?:auf lager|lieferbar|verfügbar|vorrätig)"
    r"|épuisé|rupture|indisponible|agotado|sin (?:stock|existencias)|(?:no|non|não) dispon[ií]|esaurito|esgotado|indisponível"
    r"|uitverkocht|niet (?:op voorraad|leverbaar)|niedostępn|brak w magazynie|wyprzedan|нет в наличии|немає в наявності"
    r"|slutsåld|(?:ej|inte) i lager|udsolgt|utsolgt|ikke på lager|vyprodáno|není skladem|tükendi|stokta yok|stok habis"
    r"|在庫(?:なし|切れ)|売り?切れ|缺货|售罄|품절"
)
_IN = re.compile(
    r"(?i)\bin.?stock|^(?:currently |now |\d+ )?available(?: now| online| immediately)?\W*$|limited.?availability|\blow stock"
    r"|(?:only |^)\d+ (?:items? |units? )?left|online.?only|in.?store.?only|auf lager|(?:sofort |^)(?:lieferbar|verfügbar)|vorrätig"
    r"|en stock|^dispon[ií](?:ble|bile|vel)\W*$|hay existencias|em (?:estoque|stock)|op voorraad|^dostępny|w magazynie"
    r"|в наличии|в наявності|i lager|på lager|skladem|stokta|在庫あり|有货"
)
_LATER = re.compile(r"(?i)pre.?(?:order|sale)|back.?order|made.?to.?order|coming soon|vorbestell|précommande")


def in_stock(text: str) -> bool | None:
    """None for words that say neither, such as those of a thing that can be ordered but is not there yet."""
    return False if _OUT.search(text) else True if _IN.search(text) and not _LATER.search(text) else None


def speaks_of_stock(text: str) -> bool:
    return in_stock(text) is not None or _LATER.match(text) is not None

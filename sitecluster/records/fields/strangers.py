"""Fields that stand on an entity's page and are not about it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sitecluster.page.html import base_of
from sitecluster.page.links import resolve
from sitecluster.page.text import text_of
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Value, Wrapper
from sitecluster.urls.parsing import split_url

# A page may link to itself under another URL, and a family of products may share these.
_ALWAYS_OWN = frozenset(("name", "price", "priceCurrency", "image", "description", "brand"))
# Fewer pages of other templates cannot tell what the whole site shows.
_FEWEST_OTHERS = 3


def _texts(value: Value) -> list[str]:
    """Return a value's texts. A value from a page's data may hold objects too."""
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, str)]


def _ending(link: str) -> object:
    """Equal for one entity under several categories."""
    url = split_url(link)
    return url.site, url.segments[-1:], url.params


def of_neighbours(wrapper: Wrapper, pages: Sequence[Subject], entity_urls: Iterable[str]) -> set[str]:
    """Those that show links to other entities: the next post, or related products."""
    # Their patterns will not do, since a brand's page or a genre's may match them too.
    entities = set(map(_ending, entity_urls))
    filled, foreign = Counter[str](), Counter[str]()
    for page in pages:
        base, own, said = base_of(page.root, page.url), _ending(page.url), set[str]()
        for anchor in page.root.iterfind(".//a[@href]"):
            link = resolve(base, anchor.get("href", "").strip().partition("#")[0])
            if (ending := _ending(link)) != own and ending in entities:
                said.update((link, text_of(anchor), *(text_of(part) for part in anchor.iter("*"))))
                said.update(resolve(base, picture.get("src", "")) for picture in anchor.iter("img"))
        for name, value in wrapper.read(page).items():
            filled[name] += 1
            foreign[name] += not said.isdisjoint(_texts(value))
    return {name for name in filled if 2 * foreign[name] > filled[name]} - _ALWAYS_OWN


def of_the_site(wrapper: Wrapper, pages: Sequence[Subject], others: Sequence[Subject]) -> set[str]:
    """Those that most pages of other templates show too. A template with few pages cannot tell them by itself."""
    if len(others) < _FEWEST_OTHERS:
        return set()
    elsewhere = Counter((name, str(value)) for page in others for name, value in wrapper.read(page).items())
    own = {(name, str(value)) for page in pages for name, value in wrapper.read(page).items()}
    return {name for name, value in own if 2 * elsewhere[name, value] > len(others)} - _ALWAYS_OWN

"""What a page's metadata declares: JSON-LD, microdata and OpenGraph, in one form."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from lxml import etree

from sitecluster.page.embedded import linked_things, plain_text, types_of
from sitecluster.page.html import Element
from sitecluster.page.json import is_scalar, listed
from sitecluster.page.text import text_of

Thing = dict[str, Any]
_VALUE_ATTRIBUTES = {"link": "href", "img": "src", "time": "datetime", "data": "value", "meta": "content"}
_SCOPES = etree.XPath(
    "/descendant::*/@itemscope/parent::*[not(@itemprop) or starts-with(@itemprop, 'mainEntity')]"
)
_OF_THE_SITE = frozenset((
    "BreadcrumbList", "ItemList", "WebSite", "WebPage", "CollectionPage", "SearchResultsPage", "ItemPage", "ImageObject",
    "SiteNavigationElement", "Organization", "Corporation", "OnlineStore", "Brand", "FAQPage", "Question", "WPHeader",
    "WPFooter", "WPSideBar", "Offer", "AggregateOffer", "AggregateRating", "ListItem", "Blog", "Review",
))  # fmt: skip


def _microdata_value(element: Element, name: str) -> Any:
    if "itemscope" in element.attrib:
        return _microdata_thing(element)
    attribute = "href" if element.tag == "a" and name in ("url", "image", "availability") else None
    attribute = "content" if element.get("content") else attribute or _VALUE_ATTRIBUTES.get(str(element.tag))
    return element.get(attribute or "itemprop-value") or text_of(element)


def _microdata_thing(scope: Element) -> Thing:
    thing: Thing = {"@type": scope.get("itemtype", "").split(), "@element": scope}
    waiting = list(scope.iterchildren("*", reversed=True))
    while waiting:
        element = waiting.pop()
        for name in element.get("itemprop", "").split():
            thing.setdefault(name, []).append(_microdata_value(element, name))
        if "itemscope" not in element.attrib:
            waiting += element.iterchildren("*", reversed=True)
    return thing


class Declared:
    """The things that a page declares, and their values by path."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self.linked = linked_things(root)
        self._by_id = {thing["@id"]: thing for thing in self.linked if isinstance(thing.get("@id"), str)}

    @cached_property
    def things(self) -> list[Thing]:
        scopes: Any = _SCOPES(self._root)
        return [*self.linked, *map(_microdata_thing, scopes[:200])]

    @cached_property
    def entities(self) -> list[Thing]:
        """The things that a page may be about."""
        return [thing for thing in self.things if set(types_of(thing)) - _OF_THE_SITE]

    @cached_property
    def meta(self) -> dict[str, str]:
        tags = reversed(list(self._root.iter("meta")))
        return {
            name.lower(): plain_text(content)
            for tag in tags
            if (name := tag.get("property") or tag.get("name"))
            and (content := tag.get("content", "").strip())
        }

    def tag(self, *names: str) -> str:
        return next((self.meta[name] for name in names if name in self.meta), "")

    def at(self, thing: Any, path: str) -> list[Any]:
        """The values at a path. A node that only has an `@id` stands for the one that it refers to."""
        found = listed(thing)
        for key in path.split("."):
            holders = (holder for holder in found if isinstance(holder, dict))
            found = [
                self._by_id.get(str(value.get("@id")), {}) | value if isinstance(value, dict) else value
                for holder in holders
                for value in listed(holder.get(key, holder.get(key.title())))
            ]
        return found

    def texts(self, thing: Any, *paths: str) -> Iterator[str]:
        """Of a value that is a thing itself, its name or address."""
        for path in paths:
            for value in self.at(thing, path):
                if isinstance(value, dict):
                    keys = ("contentUrl", "url") if path.endswith("image") else ("name", "value", "@value")
                    value = next((inner for key in keys for inner in listed(value.get(key))), None)
                if is_scalar(value) and (text := plain_text(str(value))):
                    yield text

    def text(self, thing: Any, *paths: str) -> str:
        return next(self.texts(thing, *paths), "")

"""Where things stand on a page: by its heading, in the site's frame, or in a teaser of another page."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import chain, islice
from typing import Any

from sitecluster.page.declared import Declared
from sitecluster.page.html import FRAME_TAGS, HEADINGS, Element, first_class, holds, is_small, lineage
from sitecluster.page.links import resolve
from sitecluster.page.money import amounts_in
from sitecluster.page.text import (
    NO_TEXT,
    folded,
    is_hidden,
    is_struck,
    line_of,
    pieces_in,
    share_of,
    texts_in,
    words_about,
)

_FRAME_TAGS = frozenset(("nav", "footer", "dialog", "head"))
_MENU_WORDS = re.compile(r"(?:^|[\s_-])(?:nav|navbar|navigation|(?:mega|sub|main)?menu)(?:$|[\s_-])")
_FRAME_WORDS = re.compile(
    r"(?:^|[\s_-])(?:(?:site-?)?footer|cookies?|consent|modal|popup|newsletter"
    r"|mini-?cart|mini-?basket|drawer|topbar|announcement|masthead|site-header|offcanvas)(?:$|[\s_-])"
)
OTHERS_WORDS = re.compile(
    r"related|similar|recommend|up-?sell|cross-?sell|also-?(?:like|bought|view)|recently|suggest|accessories|bought-together"
)
_COMMENTS = re.compile(r"(?<!\S)comments?(?!\S)")
_TITLE_WORDS = re.compile("title|name|headline")
# A site's pages have the same classes again and again.
_says_menu, _says_frame, _says_others = (
    lru_cache(1 << 12)(words.search) for words in (_MENU_WORDS, _FRAME_WORDS, OTHERS_WORDS)
)
_STYLE_RULE = re.compile(r"\.([\w-]+)\s*(?:,[^{}]{0,300})?\{[^{}]{0,300}?line-through")
_FILE = re.compile(r"\.(?:jpe?g|png|webp|pdf)")
_TITLE_PARTS = re.compile(r"\s+[|–—•·»:-]+\s+")
# A value so many texts after the heading is worth half as much.
_NEAR = 30


class Layout:
    """Tells what is about a page's subject from the site's frame and from teasers of other pages."""

    def __init__(self, url: str, root: Element, declared: Declared) -> None:
        self._url = url
        self.root, self._body = root, next(root.iter("body"), root)
        self._declared = declared
        self.title = next(map(line_of, root.iter("title")), "")
        self._known: dict[str, dict[Element, bool]] = {}

    @cached_property
    def _names(self) -> list[str]:
        """What the title and the metadata call the page."""
        declared = self._declared
        said = [declared.text(thing, "headline", "name") for thing in declared.entities[:3]]
        return list(filter(None, (declared.tag("og:title"), self.title, *said)))

    @cached_property
    def heading(self) -> Element | None:
        """The one that agrees best with the title. The first h1 may be the site's name."""
        site = folded(self._declared.tag("og:site_name"))

        @cache
        def merit(element: Element) -> float:
            text = line_of(element)
            if not 1 < len(text) < 300 or folded(text) == site:
                return 0.0
            agreement = max(
                (share_of(text, name) * share_of(name, text) ** 0.5 for name in self._names), default=0
            )
            link = next(element.iter("a"), element.getparent())
            is_a_link = link is not None and link.tag == "a" and self.leads_away(link)
            is_unseen = any(is_hidden(above) for above in lineage(element))
            return (agreement + (0.4 if element.tag == "h1" else -0.45)) * (
                1 - 0.6 * is_a_link
            ) - 0.1 * is_unseen

        found = list(islice(self.root.iter("h1"), 8))
        if max(map(merit, found), default=0) < 0.9:
            found += islice(self.root.iter("h2", "h3"), 30)
            found += islice(filter(_is_called_title, self.root.iter("div", "span", "p")), 30)
        best = max(found, key=merit, default=None)
        return best if best is not None and merit(best) > 0.15 else None

    @cached_property
    def name(self) -> str:
        heading = "" if self.heading is None else line_of(self.heading)
        if not self._names or (heading and max(share_of(heading, name) for name in self._names) > 0.3):
            return heading
        declared = next(
            (self._declared.text(entity, "headline", "name") for entity in self._declared.entities), ""
        )
        is_titled = declared and share_of(declared, self.title) > 0.5
        return declared if is_titled else heading or max(_TITLE_PARTS.split(self._names[0]), key=len)

    @cached_property
    def above_heading(self) -> dict[Element, None]:
        """The heading and its ancestors, from the inside out."""
        heading = self.heading if self.heading is not None else self.root.find("body")
        return {} if heading is None else dict.fromkeys(lineage(heading))

    @cached_property
    def pieces(self) -> list[Any]:
        return pieces_in(self._body)

    @cached_property
    def texts(self) -> list[tuple[str, Element]]:
        """Each piece of text in the body, with its element."""
        return texts_in(self._body, self.pieces, with_hidden=True)

    @cached_property
    def plain_frame(self) -> set[Element]:
        """The elements inside the frame's outer blocks, which are quick to find. Searches for a value pass them by."""
        beside = (child for block in self.above_heading for child in block.iterchildren("*"))
        tops = filter(self.is_in_frame, (*beside, *self.root.iter(*FRAME_TAGS)))
        return set(chain.from_iterable(top.iterdescendants() for top in tops))

    @cached_property
    def likely_texts(self) -> list[tuple[str, Element]]:
        """Those of the `texts` that may be the page's own."""
        frame = self.plain_frame
        return [piece for piece in self.texts if piece[1] not in frame]

    @cached_property
    def _places(self) -> dict[Element, int]:
        places, count = {}, 0
        for element in self.root.iter("*"):
            places[element] = count
            if (text := element.text) and not text.isspace() and element.tag != "option":
                count += 1
        return places

    def place_of(self, element: Element) -> int:
        return self._places[element]

    def nearness(self, element: Element) -> float:
        """1 beside the heading, falling towards 0. It falls faster upwards."""
        distance = self._places[element] - (0 if self.heading is None else self._places[self.heading])
        return _NEAR / (_NEAR + (distance if distance >= 0 else -3 * distance))

    def _within(self, element: Element, test: Callable[[Element], bool]) -> bool:
        """Whether an element passes a test, or an ancestor that does not hold the heading."""
        known, passed, result = self._known.setdefault(test.__name__, {}), [], False
        for other in chain((element,), element.iterancestors()):
            if other in known or other in self.above_heading:
                result = known.get(other, False)
                break
            passed.append(other)
            if result := test(other):
                break
        known.update(dict.fromkeys(passed, result))
        return result

    def is_hidden(self, element: Element) -> bool:
        return self._within(element, _is_unshown)

    @cached_property
    def _striking_classes(self) -> set[str]:
        sheets = (
            style.text for style in self.root.iter("style") if style.text and "line-through" in style.text
        )
        return {name for sheet in sheets for name in _STYLE_RULE.findall(sheet[:200_000])} - {
            "price",
            "amount",
        }

    def strikes(self, element: Element) -> bool:
        return is_struck(element) or not self._striking_classes.isdisjoint(element.get("class", "").split())

    def is_in_frame(self, element: Element) -> bool:
        return self._within(element, self._is_frame)

    def _is_frame(self, element: Element) -> bool:
        if element.tag in ("header", "footer"):
            return not any(above.tag in ("article", "main", "li") for above in element.iterancestors())
        words = words_about(element)
        return (
            element.tag in _FRAME_TAGS
            or element.get("role") in ("navigation", "banner", "contentinfo", "dialog")
            or (_says_frame(words) is not None and not self._is_most_of_the_page(element))
            or (_says_menu(words) is not None and _is_mostly_links(element))
        )

    def _is_most_of_the_page(self, element: Element) -> bool:
        """Wrappers have classes such as has-menu."""
        last = element
        while len(last) and isinstance(last[-1].tag, str):
            last = last[-1]
        if element.tag == "main" or holds(element, "main"):
            return True
        texts = self._places[last] - self._places[element]
        return 3 * texts > len(self.texts) and 2 * sum(1 for _ in element.iter("a")) < texts

    def leads_away(self, link: Element) -> bool:
        href = link.get("href", "").strip()
        if not href or href.startswith(("#", "javascript:", "mailto:", "tel:")):
            return False
        path, here = href.partition("#")[0], self._url.partition("#")[0]
        # Resolving every link would cost more than all the rest.
        return not here.endswith(path.lstrip("./")) or resolve(here, path) != here

    def is_of_others(self, element: Element) -> bool:
        """Whether an element stands in a teaser of another page, or in a box of them."""
        return self._within(element, self._is_teaser)

    def _leads(self, block: Element) -> Iterator[Element]:
        """The links by which a block would be a teaser: those around a picture or a title."""
        for link in islice(block.iter("a"), 8):
            is_a_title = holds(link, "img") or len(line_of(link).split()) > 1
            if is_a_title and self.leads_away(link) and not _FILE.search(link.get("href", "")):
                yield link

    def _is_teaser(self, element: Element) -> bool:
        if _says_others(words_about(element)) and holds(element, "a"):
            return not self._is_most_of_the_page(element)
        if not len(element) or element.tag == "p" or not is_small(element):
            return False
        if (lead := next(self._leads(element), None)) is None:
            return self._is_an_unlinked_card(element)
        is_like_one = self._has_a_linked_title(element) or self._has_a_twin(element, lead)
        return is_like_one and element not in self._holders_of_the_name

    @cached_property
    def _holders_of_the_name(self) -> set[Element]:
        """The elements that show the subject's name as a text of its own, and their ancestors."""
        pieces = (piece for piece in self.pieces if piece.strip() == self.name)
        return {above for piece in pieces for above in lineage(piece.getparent())[piece.is_tail :]}

    def _neighbours(self, element: Element) -> list[Element]:
        siblings = element.getprevious(), element.getnext()
        return [sibling for sibling in siblings if sibling is not None and sibling not in self.above_heading]

    def _is_an_unlinked_card(self, element: Element) -> bool:
        """Whether an element and a neighbour of its class each show a picture and a price. Scripts may do the linking."""
        names = element.get("class")
        like = [other for other in self._neighbours(element) if names and other.get("class") == names]
        return bool(like) and all(
            holds(card, "img") and amounts_in(line_of(card)) for card in (element, like[0])
        )

    def _has_a_linked_title(self, element: Element) -> bool:
        if not holds(element, "img") or next(element.iter(*HEADINGS), None) is None:
            return False
        titles = {link for heading in element.iter(*HEADINGS) for link in heading.iter("a")} | {element}
        return not titles.isdisjoint(self._leads(element))

    def _has_a_twin(self, element: Element, lead: Element) -> bool:
        """Whether a neighbour has the same markup and leads elsewhere, as in a list. A labelled value has none."""
        for twin in self._neighbours(element):
            is_alike = twin.tag == element.tag and first_class(twin) == first_class(element)
            other = next(self._leads(twin), None) if is_alike else None
            if other is not None and other.get("href") != lead.get("href"):
                is_a_twin = first_class(other) == first_class(lead) and (
                    element.tag != "tr" or len(element) > 2
                )
                return is_a_twin and not _begins_with_a_label(element)
        return False

    def is_of_visitors(self, element: Element) -> bool:
        """Whether an element stands among the comments, or in a form to fill in."""
        return self._within(element, _is_for_visitors)

    def is_about_the_subject(self, element: Element) -> bool:
        return not (self.is_in_frame(element) or self.is_of_others(element))

    def is_own(self, element: Element) -> bool:
        """Whether a visitor sees an element, and takes it to be about the page's subject."""
        return not self.is_hidden(element) and self.is_about_the_subject(element)


def _is_mostly_links(element: Element) -> bool:
    """A restaurant's menu is none of the site's."""
    linked = sum(len(text.strip()) for link in element.iter("a") for text in map(str, link.itertext()))
    return 2 * linked >= sum(len(text.strip()) for text in map(str, element.itertext()))


def _begins_with_a_label(element: Element) -> bool:
    return ":" in "".join(map(str, element.itertext())) and ":" in line_of(element)[:30]


def _is_called_title(element: Element) -> bool:
    return len(element) <= 1 and _TITLE_WORDS.search(element.get("class", "")) is not None


def _is_for_visitors(element: Element) -> bool:
    return element.tag == "form" or _COMMENTS.search(words_about(element)) is not None


def _is_unshown(element: Element) -> bool:
    return element.tag in NO_TEXT or is_hidden(element)

"""Telling the links that change something when they are followed, by all that their page shows of them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sitecluster.page.html import Element
from sitecluster.page.link_roles import Role, shown_links
from sitecluster.page.text import label_of
from sitecluster.urls.acting import (
    Address,
    Command,
    command_in,
    has_command,
    read_address,
    without_doubtful_verbs,
)
from sitecluster.urls.forms import is_query
from sitecluster.urls.paging import PAGE_NAMES
from sitecluster.urls.parsing import MAX_URL_LENGTH, Url, split_url
from sitecluster.urls.secrets import guards_against_forgery, is_random, is_session_name, is_token
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import is_opaque, words

if TYPE_CHECKING:
    from sitecluster.page.page import Page

# A link acts once its evidence adds up to this. A command counts as `Command` says.
_ENOUGH = 4
_OBJECT, _CONTROL, _PERSONAL, _BASKET, _TOKEN = 1, 1, 1, 2, 2
_IN_CATALOGUE, _AMONG_PAGES, _IN_REFERENCE = -1, -2, -3
# So many links of one form with ordinary labels make a list of pages.
_FEWEST_PEERS = 3

_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method", "data-request-method")
_ACTING_ATTRIBUTE = re.compile(r"(?:data-)?hx-(?:post|put|patch|delete)|data-post|.*confirm.*")
_SHORTEST_UNNAMED_TOKEN = 20
_ID_NAME = re.compile(r"id\d?$|ref|rev|commit|sha|cursor|after|before|^h$|^utm_", re.IGNORECASE)
_ACTING_SCRIPT = re.compile(r"confirm\w*\s*\(", re.IGNORECASE)


class Shown(NamedTuple):
    """What a page shows of a link besides its URL. A link that no page showed has the defaults."""

    label: Command = Command.NONE
    is_nofollow: bool = False
    has_token: bool = False
    is_about_its_page: bool = False
    """Its URL is the page's own with more parameters, as that of a button on the page is."""
    is_blunt: bool = False
    """Its label is a verb and one more word, which few titles are."""
    is_among_pages: bool = False


def _command_weight(address: Address, shown: Shown) -> int:
    """A doubtful verb counts only where something else says that the link is a control, and no title."""
    is_of_the_page = shown.has_token or shown.is_about_its_page
    is_control = any((address.is_personal, address.is_basket, is_of_the_page))
    is_telling = any((is_control, shown.is_nofollow, shown.is_blunt, shown.label >= Command.PLAIN))
    command = max(address.command, shown.label if is_telling else Command.NONE)
    if command is not Command.WEAK:
        return command
    # "View cart" has nothing to work on.
    has_object = any((address.command, address.has_object, is_of_the_page))
    is_backed = is_control or address.follows_object or (shown.label and address.command)
    return Command.LOOSE if has_object and is_backed else Command.NONE


def evidence(url: Url, shown: Shown) -> int:
    """How much speaks for a link's changing something."""
    address = read_address(url)
    command = _command_weight(address, shown)
    if not command and not shown.has_token:
        return 0
    place = _BASKET if address.is_basket else _PERSONAL * address.is_personal
    weight = command + place + _TOKEN * shown.has_token
    if command:
        weight += _OBJECT * address.has_object + _CONTROL * (shown.is_nofollow or shown.is_about_its_page)
    if address.is_reference:
        return weight + _IN_REFERENCE
    is_listed_page = shown.is_among_pages and not address.is_basket and address.command < Command.SURE
    is_named_page = address.is_catalogue and not shown.is_about_its_page
    return weight + _IN_CATALOGUE * is_named_page + _AMONG_PAGES * is_listed_page


def acts(url: Url) -> bool:
    """Whether a URL alone shows that it changes something."""
    has_forgery_token = any(guards_against_forgery(name) for name, _ in url.params)
    is_in_doubt = has_forgery_token or has_command(url)
    return is_in_doubt and evidence(url, Shown(has_token=has_forgery_token)) >= _ENOUGH


def _is_blunt(label: str) -> bool:
    return len(words(label)) == 2 and command_in(label) >= Command.LOOSE


def _is_marked_as_acting(anchor: Element) -> bool:
    return any(
        (name in _METHOD_ATTRIBUTES and value.strip().lower() not in ("", "get"))
        or _ACTING_ATTRIBUTE.fullmatch(str(name))
        or (name == "onclick" and _ACTING_SCRIPT.search(str(value)))
        for name, value in anchor.items()
        if name not in ("href", "class")
    )


def _may_be_a_token(name: str, value: str) -> bool:
    is_long = len(value) >= _SHORTEST_UNNAMED_TOKEN
    return is_long and is_opaque(value) and not _ID_NAME.search(name) and not is_query(value)


def may_act(anchor: Element, url: Url) -> bool:
    """A quick look, which spares most links the full one."""
    has_token = any(guards_against_forgery(name) or is_random(value) for name, value in url.params)
    return has_token or _is_marked_as_acting(anchor) or bool(command_in(label_of(anchor)) or has_command(url))


class Actions:
    """The links of one page, each judged beside the others."""

    def __init__(self, page: Page) -> None:
        self._anchors = page.links
        # The page will hold this in turn, and a cycle would keep its tree in memory.
        self._page = copy(page)
        self._url = split_url(page.url[:MAX_URL_LENGTH])

    @cached_property
    def _parts(self) -> dict[str, Url]:
        return {link: split_url(link[:MAX_URL_LENGTH]) for link in self._anchors}

    def why_it_acts(self, link: str, is_wanted: bool = False) -> str | None:
        """Return None for a harmless link. Words count for nothing against a pager, or a link that `is_wanted`."""
        anchors, url = self._anchors[link], split_url(link[:MAX_URL_LENGTH])
        if not any(may_act(anchor, url) for anchor in anchors):
            return None
        if all(map(_is_marked_as_acting, anchors)):
            return "the page sends it with another method than GET, or asks before it does"
        tokens = self._tokens_of(url)
        if any(guards_against_forgery(name) or value in self.guarding_tokens for name, value in tokens):
            return "it carries the token that the site asks for before a change"
        is_command = not is_wanted and self._is_command(link, url) and link not in self._pagers
        return "its text or URL is a command" if is_command else None

    @cached_property
    def _pagers(self) -> set[str]:
        return {link.url for link in shown_links(self._page) if link.role == Role.PAGER}

    def tokens_in(self, link: str) -> set[str]:
        """Return the secrets in a link that acts: the page's own tokens, and any long random value that is no id."""
        params = split_url(link[:MAX_URL_LENGTH]).params
        unnamed = {value for name, value in params if _may_be_a_token(name, value) and value.isalnum()}
        return unnamed | {token for token in self.guarding_tokens if token in link}

    def _tokens_of(self, url: Url) -> list[tuple[str, str]]:
        tokens = (
            p for p in url.params if guards_against_forgery(p[0]) or is_token(*p) or self._is_shared(*p)
        )
        return [pair for pair in tokens if not self._is_on_most_links(pair[0], url.site)]

    def _is_shared(self, name: str, value: str) -> bool:
        """Whether a parameter of any name behaves as a session's token: one long random value on several links."""
        if not _may_be_a_token(name, value):
            return False
        values = self._values[name]
        return len(values) == 1 and values[value] > 1 and (name, value) not in self._url.params

    @cached_property
    def _values(self) -> dict[str, Counter[str]]:
        values: dict[str, Counter[str]] = defaultdict(Counter)
        for name, value in (pair for url in self._parts.values() for pair in url.params):
            values[name][value] += 1
        return values

    def _is_command(self, link: str, url: Url) -> bool:
        anchors = self._anchors[link]
        shown = Shown(
            self.label_command(link),
            any("nofollow" in anchor.get("rel", "") for anchor in anchors),
            bool(self._tokens_of(url)),
            self._is_about_the_page(url),
            any(_is_blunt(label_of(anchor)) for anchor in anchors),
        )
        if url[:2] == self._url[:2]:
            url = without_doubtful_verbs(url)
        if evidence(url, shown) < _ENOUGH:
            return False
        return evidence(url, shown._replace(is_among_pages=self._is_among_pages(url))) >= _ENOUGH

    def _is_about_the_page(self, url: Url) -> bool:
        other = self._url
        is_a_start = not other.params and other.path.rpartition("/")[2].partition(".")[0] in ("", "index")
        added = {name.lower() for name, _ in set(url.params) - set(other.params)} - PAGE_NAMES
        return not is_a_start and url[:2] == other[:2] and set(other.params) < set(url.params) and bool(added)

    def has_ordinary_label(self, link: str) -> bool:
        return any(map(label_of, self._anchors[link])) and self.label_command(link) <= Command.LOOSE

    def label_command(self, link: str) -> Command:
        """A product's "Add to cart" may lead to the page that its title leads to, so the mildest label counts."""
        labels = filter(None, map(label_of, self._anchors[link]))
        return min(map(command_in, labels), default=Command.NONE)

    @cached_property
    def _parameter_counts(self) -> Counter[tuple[str, str | None]]:
        return Counter((url.site, name) for url in self._parts.values() for name in (None, *url.names))

    def _is_on_most_links(self, name: str, site: str) -> bool:
        """Some sites put the session's token on every link."""
        having = self._parameter_counts[site, name]
        return having >= _FEWEST_PEERS and 2 * having > self._parameter_counts[site, None]

    @cached_property
    def guarding_tokens(self) -> set[str]:
        """Those of the page's forms and of its plainest commands. Any other link that has one is a command too."""
        fields = self._page.root.iter("input", "meta")
        named = (field for field in fields if guards_against_forgery(field.get("name", "")))
        tokens = {field.get("value") or field.get("content", "") for field in named}
        for link, url in self._parts.items():
            # A session id may stand on the link that logs out, and on a few pages too.
            link_tokens = {value for name, value in self._tokens_of(url) if not is_session_name(name)}
            if link_tokens and self._is_command(link, url):
                tokens |= link_tokens
        return tokens

    @cached_property
    def _plain_peers(self) -> dict[object, set[object]]:
        peers: dict[object, set[object]] = defaultdict(set)
        for link, url in self._parts.items():
            if self.has_ordinary_label(link):
                peers[_form_of(url)].add((url.segments[-1:], url.params))
        return peers

    def _is_among_pages(self, url: Url) -> bool:
        """Whether it is one of a list of pages, whose name happens to be a verb."""
        address = read_address(url)
        if address.is_personal and address.command >= Command.PLAIN:
            return False
        is_name = not address.follows_object or (
            len(words(url.path.rpartition("/")[2])) > 1 and address.command < Command.PLAIN
        )
        return is_name and len(self._plain_peers.get(_form_of(url), ())) >= _FEWEST_PEERS


def _form_of(url: Url) -> object:
    return url.site, Shape.rough(url), url.segments[-2:-1] if not read_address(url).has_object else ()

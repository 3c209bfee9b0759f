"""What a URL or a label says that a link does: a command and what it is given, or a login."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from sitecluster.urls import action_words
from sitecluster.urls.paging import PAGE_NAMES
from sitecluster.urls.parsing import Url
from sitecluster.urls.secrets import is_token
from sitecluster.urls.tokens import kind, words

DISPATCHERS = frozenset(("action", "do", "op", "act", "cmd", "mode", "task", "route", "a"))
"""The usual names of a parameter that says what a script is to do."""
_COMMAND_PARAMETERS = DISPATCHERS | {"aktion", "accion", "acao", "azione", "event", "func", "method", "fnc"}
# These say which page a script is to show, and that may be the one that logs out.
_PAGE_PARAMETERS = frozenset(("title", "page", "main_page", "view", "module", "mod", "controller", "r"))

# `p` is too often an id to be taken for a page number.
_PAGING = PAGE_NAMES - {"p"}
_SCRIPT_ENDING = re.compile(r"\.(?:php|aspx?|ashx|jsp|do|action|cgi|cfm|html?)$")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_YEAR = re.compile(r"(?:19|20)\d\d")
# Anything longer is prose, such as a headline.
_LONGEST_COMMAND, _MOST_WORDS = 48, 5
_WORDS_OF_A_PHRASE = 3
# Thai, Chinese, Japanese and Korean begin here in Unicode.
_UNSPACED = "\u0e00"


class Command(IntEnum):
    """How surely some words are a command."""

    NONE = 0
    WEAK = 1
    """Its verb may as well be a noun, as in "Archive" or "Vote count"."""
    LOOSE = 2
    """A verb with words that we do not know, as in "Remove stains"."""
    PLAIN = 3
    """A verb alone, or with what verbs are given, as in "Delete address"."""
    SURE = 4
    """It needs nothing to work on, as in "Log out"."""


def _words_of(text: str) -> list[str]:
    if text.isascii():
        return words(_CAMEL.sub(" ", text).lower())
    letters = unicodedata.normalize(
        "NFKD", _CAMEL.sub(" ", text).casefold().replace("ı", "i").replace("đ", "d")
    )
    return words("".join(letter for letter in letters if not unicodedata.category(letter).startswith("M")))


def _entries(*lists: str) -> frozenset[str]:
    return frozenset("".join(_words_of(entry)) for text in lists for entry in text.split())


def _any_of(*lists: str) -> str:
    return "(?:" + "|".join(sorted(_entries(*lists), key=lambda entry: (-len(entry), entry))) + ")"


class _Grammar:
    """Commands are matched with their words run together, since many URLs and languages write them so."""

    def __init__(self) -> None:
        lists = action_words
        given = f"(?:{_any_of(lists.THINGS)}|{_any_of(lists.PERSONAL, lists.BASKETS)}(?:e?s)?|\\d++)"
        self.forms = [
            (
                command,
                re.compile(
                    f"{given}{{0,4}}{_any_of(*verbs)}(?:{given}|{_any_of(lists.SMALL_WORDS, lists.INTO)}){{0,5}}"
                ),
            )
            for command, verbs in (
                (Command.SURE, (lists.LOGOUT, lists.SELF_CONTAINED)),
                (Command.PLAIN, (lists.VERBS,)),
                (Command.WEAK, (lists.WEAK_VERBS,)),
            )
        ]
        self.into = _entries(lists.INTO)
        self.logouts = _entries(lists.LOGOUT)
        self.verbs, self.weak_verbs = _entries(lists.SELF_CONTAINED, lists.VERBS), _entries(lists.WEAK_VERBS)
        self.basket = re.compile(_any_of(lists.BASKETS))
        self.personal = re.compile(f"{_any_of(lists.PERSONAL)}(?:e?s)?")
        self.logins = _entries(lists.LOGIN)
        self.reference, self.catalogue = _entries(lists.REFERENCE), _entries(lists.CATALOGUE)


_grammar = lru_cache(maxsize=1)(_Grammar)


@lru_cache(maxsize=1 << 14)
def command_in(text: str) -> Command:
    """How surely a label, or one token of a URL, is a command."""
    if len(text) > _LONGEST_COMMAND or text.isdigit():
        return Command.NONE
    grammar, parts = _grammar(), _words_of(text)
    joined = "".join(parts)
    for command, form in grammar.forms:
        if form.fullmatch(joined):
            return Command.PLAIN if command is Command.WEAK and grammar.basket.search(joined) else command
    return Command.NONE if len(parts) > _MOST_WORDS else _command_by_verb(parts)


def _command_by_verb(parts: Sequence[str]) -> Command:
    """Return how surely words are a command, by the verb that they begin or end with."""
    grammar, joined = _grammar(), "".join(parts)
    # Some languages put the verb last, and some put no space after it.
    edges = {"".join(edge) for size in (1, 2) for edge in (parts[:size], parts[-size:])}
    edges.update(end for size in range(2, 6) for end in (joined[:size], joined[-size:]) if end >= _UNSPACED)
    has_verb, has_weak_verb = not edges.isdisjoint(grammar.verbs), not edges.isdisjoint(grammar.weak_verbs)
    has_basket = any(map(grammar.basket.fullmatch, parts))
    # "Into the basket" needs no verb.
    fills_basket = has_basket and (has_verb or has_weak_verb or parts[0] in grammar.into)
    if fills_basket or not edges.isdisjoint(grammar.logouts):
        return Command.PLAIN
    if has_verb:
        return Command.LOOSE
    return Command.WEAK if has_weak_verb or (has_basket and parts[1:]) else Command.NONE


@lru_cache(maxsize=1 << 12)
def speaks_of_login(text: str) -> bool:
    """Whether a label, a heading or a token of a URL holds the words for logging in."""
    parts, logins = _words_of(text[: 2 * _LONGEST_COMMAND]), _grammar().logins
    phrases = {"".join(parts[at : at + size]) for at in range(len(parts)) for size in (1, 2)}
    unspaced = (
        login in part for part in parts if part >= _UNSPACED for login in logins if login >= _UNSPACED
    )
    return not logins.isdisjoint(phrases) or any(unspaced)


def _bare(token: str) -> str:
    return _SCRIPT_ENDING.sub("", token)


def _dispatched(url: Url, names: frozenset[str]) -> list[str]:
    return [part for name, value in url.params if name.lower() in names for part in value.split("/")]


def looks_like_login(url: Url) -> bool:
    tokens = map(_bare, (*url.segments, *_dispatched(url, _COMMAND_PARAMETERS | _PAGE_PARAMETERS)))
    return any(
        token.lower() in ("auth", "sso", "session", "sessions")
        or (len(words(token)) <= _WORDS_OF_A_PHRASE and speaks_of_login(token))
        for token in tokens
    )


class Address(NamedTuple):
    """What a URL shows of the link's purpose."""

    command: Command
    has_object: bool
    """It names a thing by its id, or hands the command to a script."""
    follows_object: bool
    """The command comes after that thing, where no page's name would stand."""
    is_personal: bool
    is_basket: bool
    is_reference: bool
    is_catalogue: bool
    """These two say what the last segment is filed under, if that is the page's name."""


def _is_id(token: str) -> bool:
    return kind(token) is not None and not _YEAR.fullmatch(token)


def _ids_in(segments: list[str]) -> list[int]:
    """Their positions. The numbers after a year are a date."""
    dated = next((at for at, segment in enumerate(segments) if _YEAR.fullmatch(segment)), len(segments))
    return [at for at, segment in enumerate(segments[:dated]) if _is_id(segment)]


def has_command(url: Url) -> bool:
    tokens = (
        *map(_bare, url.segments),
        *url.names,
        *_dispatched(url, _COMMAND_PARAMETERS | _PAGE_PARAMETERS),
    )
    return any(map(command_in, tokens))


def without_doubtful_verbs(url: Url) -> Url:
    """For a path that has shown a page, whose name it is, as in `/makeup` or `/remove-stains`."""
    kept = (
        segment for segment in url.segments if not Command.NONE < command_in(_bare(segment)) < Command.PLAIN
    )
    return url._replace(segments=tuple(kept))


def read_address(url: Url) -> Address:
    grammar, segments = _grammar(), list(map(_bare, url.segments))
    ordered = _dispatched(url, _COMMAND_PARAMETERS)
    named = _dispatched(url, _PAGE_PARAMETERS)
    in_path = list(map(command_in, segments))
    in_query = max(map(command_in, (*ordered, *url.names)), default=Command.NONE)
    command = max(in_query, *in_path, *map(command_in, named), Command.NONE)
    ids = _ids_in(segments)
    is_handed_over = any(map(command_in, ordered)) or in_query >= Command.PLAIN
    follows_id = bool(ids) and any(in_path[ids[0] :])
    folded = ["".join(_words_of(token[:_LONGEST_COMMAND])) for token in (*segments, *ordered, *named)]
    is_name = (
        bool(segments)
        and not in_query
        and Command.SURE not in map(command_in, named)
        and not any(in_path[:-1])
        and not (in_path[-1] and follows_id)
    )
    above = set(folded[: len(segments) - 1]) if is_name else set()
    is_file = is_name and url.segments[-1].endswith((".html", ".htm")) and command < Command.SURE
    return Address(
        command,
        bool(ids)
        or is_handed_over
        or any(_is_id(value) for name, value in url.params if name.lower() not in _PAGING),
        follows_id or is_handed_over,
        any(map(grammar.personal.fullmatch, folded)),
        any(map(grammar.basket.fullmatch, folded)),
        not grammar.reference.isdisjoint(above),
        is_file or not grammar.catalogue.isdisjoint(above),
    )


def may_be_a_command(url: Url, label: str) -> bool:
    """Whether a link's words may be a command. It is for links that have little else to speak for them."""
    said, address = command_in(label), read_address(url)
    if (
        not url.params
        and len(words(url.path.rpartition("/")[2])) > _WORDS_OF_A_PHRASE
        and Command.SURE not in (said, address.command)
    ):
        # So many words in a URL are a title.
        return False
    command = max(said, address.command)
    is_given_something = (
        address.has_object or address.is_personal or (said and address.command and len(words(label)) > 1)
    )
    has_own_token = address.is_personal and any(is_token(*pair) for pair in url.params)
    return command >= Command.PLAIN or bool(command and is_given_something) or has_own_token

"""Secrets in URLs and pages: telling them, and masking them in all that a crawl writes."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from urllib.parse import quote

from sitecluster.urls.parsing import Url, site_of

MASK = "REDACTED"

_FORGERY_NAMES = (
    r"[\w.-]{0,24}?(?:csrf|xsrf|nonce)[\w-]{0,24}|_token|sesskey|form_?key"
    r"|_*(?:authenticity|request_?verification|security|sec|form)[_-]?token"
)
# A conference has sessions too.
_SESSION_NAMES = r"[\w.-]{0,16}?sess(?:ion)?[_-]?(?:id|key)"
_SECRET_NAMES = (
    rf"{_FORGERY_NAMES}|{_SESSION_NAMES}|[\w.-]{{0,16}}?sess(?:ion)?[_-]?token|(?:access|auth|api|id|refresh|user|login)[_-]?token"
    r"|(?:api|auth|access|secret)[_-]?key|(?:client[_-]?)?secret|passw(?:or)?d|jwt|cftoken|oscsid|zenid"
)
# One of these may as well name an entity, such as a coin's token or a ticket's key.
_DOUBTFUL_NAMES = r"token|sid|s|sess|session|auth|key|hash|ticket|tk"
_FORGERY, _SESSION, _SECRET, _DOUBTFUL = (
    re.compile(names, re.IGNORECASE)
    for names in (_FORGERY_NAMES, _SESSION_NAMES, _SECRET_NAMES, _DOUBTFUL_NAMES)
)
_VALUE = r"[\w%+/=.~:-]{6,4096}"
# Shorter values, and plain words, would be found in ordinary text.
_SHORTEST = 8
_SHORTEST_RANDOM_NUMBER = 10
_RANDOM = re.compile(r"\d.*[A-Za-z]|[A-Za-z].*\d|[a-z][A-Z].*[a-z][A-Z]|\d{12}")
# Words and short numbers, as in `new-york`, `eu-west-1` and `204501`, are too easily guessed to be a token.
_WORDS_AND_NUMBERS = re.compile(r"(?:(?:[A-Z]?[a-z]{1,14}+|[A-Z]{1,4}+|[0-9]{1,9}+)(?:[-_.+/ ]|%20|$)){1,8}")

_USERINFO = re.compile(r"://[^\s/?#@\"'<>:]{0,256}:[^\s/?#\"'<>]{0,256}@")
_PARAMETER = re.compile(rf"({_SECRET_NAMES}|{_DOUBTFUL_NAMES})=({_VALUE})", re.IGNORECASE)
# A regex that starts with one fixed byte passes a page many times faster. So it reads a copy with & for ? and ;.
_ONE_SEPARATOR, _ANY_NAME = bytes.maketrans(b"?;", b"&&"), re.compile(rb"&([^&=\s]{1,80}+)=")
# A short name such as `sid` passes for a session's only with a long value.
_MAY_BE_A_SESSION = re.compile(rf"{_SESSION_NAMES}|\w*sess(?:ion)?|\w{{0,3}}sid|s|zenid", re.IGNORECASE)
_SESSION_ID = re.compile(rf"(?i)(?<=[?&;])({_MAY_BE_A_SESSION.pattern})=([\w.!,-]{{16,}})(?:&|$|(?=[?#]))")
# A cookie or a header has no other use for these words.
_CREDENTIAL = re.compile(
    r"sess|sid|auth|token|login|key|jwt|csrf|xsrf|secret|remember|logged|pass", re.IGNORECASE
)
_HOST_BEFORE = re.compile(r"//([^\s/\"'<>]+)[^\s\"'<>]*$")
_TAG = re.compile(r"<(?:input|meta)\b[^<>]{0,8192}>", re.IGNORECASE)
_TAG_NAME = re.compile(r"""\b(?:name|id)\s*=\s*["']?([\w.-]+)""", re.IGNORECASE)
_TAG_VALUE = re.compile(rf"""\b(?:value|content)\s*=\s*["']?({_VALUE})""", re.IGNORECASE)
_ASSIGNED = [
    re.compile(
        rf"""({word}[\w-]{{0,24}}+)["']?\s*[:=]\s*["']({_VALUE})["']""".replace(
            r"\w", r"\w\x80-\xff"
        ).encode()
    )
    for word in ("csrf", "xsrf", "nonce", "token", "sess", "key", "secret", "jwt")
]
_NAME_BEFORE = re.compile(r"[\w-]*$")
# So many URLs that differ in nothing but one parameter show that it names pages.
_SIBLINGS = 3
_LOOK_BACK = 500


def is_random(value: str) -> bool:
    return len(value) >= _SHORTEST and _RANDOM.search(value[:64]) is not None


def is_readable(value: str) -> bool:
    """Whether a value is a name or a serial number, which people choose and sites show."""
    return (
        _WORDS_AND_NUMBERS.fullmatch(value) is not None
        and sum(map(str.isdigit, value)) < _SHORTEST_RANDOM_NUMBER
    )


def guards_against_forgery(name: str) -> bool:
    """Whether a parameter's name is that of a token which sites ask for before they change something."""
    return _FORGERY.fullmatch(name) is not None


def is_session_name(name: str) -> bool:
    return _MAY_BE_A_SESSION.fullmatch(name) is not None and not guards_against_forgery(name)


def names_a_credential(name: str) -> bool:
    """Whether the name of a cookie or a header says that it holds a login."""
    return _CREDENTIAL.search(name) is not None


def is_token(name: str, value: str) -> bool:
    """Whether a parameter may hold a secret."""
    return is_random(value) and (_SECRET.fullmatch(name) or _DOUBTFUL.fullmatch(name)) is not None


def without_tokens(url: Url) -> Url:
    if not url.params:
        return url
    return url._replace(params=tuple(pair for pair in url.params if not is_token(*pair)))


def session_names(url: str) -> set[str]:
    """Return the names of the parameters that look like session ids."""
    return {name for name, _ in _SESSION_ID.findall(url)} if "=" in url else set()


def without_session(url: str, keep: Container[str] = ()) -> str:
    """Return a URL without the parameters that look like session ids, but for those named in `keep`."""
    if "=" not in url:
        return url
    shorter = _SESSION_ID.sub(lambda found: found[0] if found[1] in keep else "", url)
    return shorter.rstrip("?&;").replace(";?", "?")


def _byte_for_byte(text: str) -> bytes:
    """Return a copy to search in, with each character at its place."""
    return text.encode("latin-1", "replace")


@lru_cache(maxsize=4096)
def _names_a_secret(name: str) -> bool:
    return _SECRET.fullmatch(name) is not None or name.lower().endswith("token")


@lru_cache(maxsize=4096)
def _may_name_a_secret(name: bytes) -> bool:
    return _PARAMETER.fullmatch(f"{name.decode('latin-1')}={MASK}") is not None


def tokens_in_page(html: str) -> set[str]:
    """The secrets that a page keeps in its hidden fields, its metadata and its scripts."""
    found = set()
    for tag in _TAG.findall(html):
        if (name := _TAG_NAME.search(tag)) and _names_a_secret(name[1]) and (value := _TAG_VALUE.search(tag)):
            found.add(value[1])
    lowered = _byte_for_byte(html).lower()
    for assigned in chain.from_iterable(pattern.finditer(lowered) for pattern in _ASSIGNED):
        before = _NAME_BEFORE.findall(html, max(0, assigned.start() - 24), assigned.start())[0]
        if _names_a_secret(before + html[slice(*assigned.span(1))]):
            found.add(html[slice(*assigned.span(2))])
    return set(filter(is_random, found))


def _is_of_a_session(name: str) -> bool:
    return _SESSION.fullmatch(name) is not None and not guards_against_forgery(name)


def naming_parameters(links: Iterable[Url]) -> set[str]:
    """The names that look like a secret's, and that the links of one page use to tell pages apart."""
    values = defaultdict(set)
    for url in links:
        for name, value in url.params:
            if _DOUBTFUL.fullmatch(name) or _is_of_a_session(name):
                values[name, url.segments, tuple(p for p in url.params if p[0] != name)].add(value)
    return {name.lower() for (name, _, _), spellings in values.items() if len(spellings) >= _SIBLINGS}


class Secrets:
    """Masks passwords in URLs, the values of parameters that hold tokens, and the credentials that it is told of."""

    def __init__(self) -> None:
        self.naming: set[str] = set()
        """Parameters that name pages, and so hold no secret."""
        self.sites: set[str] = set()
        """Those of the crawl. A doubtful token in another site's URL, such as a picture's, is not the user's."""
        self.values: set[str] = set()

    def add(self, value: str) -> None:
        if len(value) >= _SHORTEST and (not value.isalpha() or is_random(value)):
            self.values |= {value, quote(value, safe="")}

    def holds_secret(self, name: str, value: str) -> bool:
        return value in self.values or (is_token(name, value) and name.lower() not in self.naming)

    def mask_values(self, text: str, further: Iterable[str] = ()) -> str:
        for value in sorted((v for v in (*self.values, *further) if v in text), key=len, reverse=True):
            text = text.replace(value, MASK)
        return text

    def mask(self, text: str) -> str:
        text = self.mask_values(text)
        if "@" in text:
            text = _USERINFO.sub("://", text)
        return "".join(self._with_parameters_masked(text)) if "=" in text else text

    def _with_parameters_masked(self, text: str) -> Iterator[str]:
        done = 0
        for name in _ANY_NAME.finditer(_byte_for_byte(text).translate(_ONE_SEPARATOR)):
            is_in_doubt = _may_name_a_secret(name[1]) and text[name.start()] in "?&;"
            if found := is_in_doubt and _PARAMETER.match(text, name.start(1)):
                yield text[done : found.start()] + self._mask_parameter(found)
                done = found.end()
        yield text[done:]

    def mask_page(self, html: str) -> str:
        return self.mask(self.mask_values(html, tokens_in_page(html)))

    def _mask_parameter(self, found: re.Match[str]) -> str:
        name, value = found.groups()
        if _is_of_a_session(name) and (is_readable(value) or name.lower() in self.naming):
            return found[0]
        if _SECRET.fullmatch(name):
            return f"{name}={MASK}"
        host = _HOST_BEFORE.search(found.string, max(0, found.start() - _LOOK_BACK), found.start())
        is_foreign = host is not None and bool(self.sites) and site_of(host[1]) not in self.sites
        return f"{name}={MASK}" if self.holds_secret(name, value) and not is_foreign else found[0]

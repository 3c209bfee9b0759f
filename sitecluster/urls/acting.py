"""Links that act when they are followed. We never request one on our own account."""

import re

from sitecluster.urls.parsing import Url

_VERB = re.compile(
    r"(?:\w+[-_:.]?)?(?i:log[-_]?(?:out|off)|sign[-_]?(?:out|off)|abmelden|deconnexion)"
    r"|(?i:(?:\w+[-_])?(?:add|move)[-_]?to[-_]?(?:cart|basket|bag|wishlist|compare|favou?rites))"
    r"|delete|remove|destroy|unsubscribe|purge|upvote|downvote|unwatch|markread|buy[-_]?now"
    r"|(?:delete|remove)[-_](?:item|product|post|comment|account|user|entry)"
)
_BASKET = re.compile(
    r"(?i)(?:^|[/=_-])(?:cart|basket|bag|wishlist)(?:\.\w+)?[/?_&-](?:\w+=)?(?:add|clear|empty|update)\b"
)
_SCRIPT_ENDING = re.compile(r"\.(?:php|aspx?|jsp|do|action|cgi)$")
# The word starts a token, follows a separator, or is a hump of camel case, as in UserLogin.
_LOGIN = re.compile(
    r"(?:(?<![A-Za-z])(?i:log|sign)|(?<=[a-z])(?:Log|Sign))[-_]?(?i:[io]n)\b|^(?i:auth|sso|sessions?)$"
)
_LONGEST_VERB = 40
DISPATCHERS = frozenset(("action", "do", "op", "act", "cmd", "mode", "task", "route", "a"))
"""The usual names of a parameter that says what a script is to do."""
_DISPATCH = DISPATCHERS | {"title"}


def acts(url: Url) -> bool:
    """Whether a URL looks as if it logs out, deletes or fills a basket."""
    values = [value.rpartition("/")[2] for name, value in url.params if name.lower() in _DISPATCH]
    tokens = (*url.segments, *url.names, *values)
    if any(_VERB.fullmatch(_SCRIPT_ENDING.sub("", token)) for token in tokens if len(token) <= _LONGEST_VERB):
        return True
    query = "&".join(f"{name}={value}" for name, value in url.params)
    return _BASKET.search(f"{url.path}?{query}"[:2000]) is not None


def looks_like_login(url: Url) -> bool:
    tokens = (*url.segments, *(value for name, value in url.params if name.lower() in _DISPATCH))
    return any(_LOGIN.search(token[:_LONGEST_VERB]) for token in tokens)

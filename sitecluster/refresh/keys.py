"""Knowing a page again on another day, when every link has another session id."""

import re

from sitecluster.urls.parsing import key_of

_SESSION = re.compile(
    r"(?i)(?<=[?&;])(?:\w*sess(?:ion)?_?(?:id)?|\w{0,3}sid|s|zenid)=[\w.!,-]{16,}(?:&|$|(?=[?#]))"
)


def page_key(url: str) -> int:
    return key_of(_SESSION.sub("", url).rstrip("?&;").replace(";?", "?") if "=" in url else url)

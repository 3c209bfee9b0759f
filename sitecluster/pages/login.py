"""What a page shows of a visitor who is not logged in."""

from lxml import etree

from sitecluster.pages.acting import label_of
from sitecluster.pages.html import Element, is_password_box, spaced_text_of
from sitecluster.urls.acting import looks_like_login, speaks_of_login
from sitecluster.urls.parsing import Url, split_url

_OUTSIDE_FRAME = "not(ancestor::nav | ancestor::header | ancestor::footer | ancestor::aside)"
# A form's own words are in its controls. The form itself may hold the whole page.
_IN_A_CONTROL = "ancestor::label | ancestor::button | ancestor::select | parent::script | parent::style"
_OWN_TEXT = etree.XPath(f"//body//text()[not({_IN_A_CONTROL})][{_OUTSIDE_FRAME}]")
_OWN_LINKS = etree.XPath(f"count(//a[@href][{_OUTSIDE_FRAME}])")
_IN_FRAME = etree.XPath("boolean(ancestor::nav | ancestor::header | ancestor::footer | ancestor::aside)")
# Beside its form, a login page has a sentence or two, and links to sign up and to reset a password.
_MOST_LETTERS, _MOST_LINKS = 200, 3


def is_login_page(root: Element, url: Url) -> bool:
    """Whether a page is there to log in with. Many other pages have a small box for that."""
    boxes = list(filter(is_password_box, root.iter("input")))
    if not boxes:
        return False
    headings = (spaced_text_of(heading) for heading in root.iter("title", "h1"))
    if looks_like_login(url) or any(map(speaks_of_login, headings)):
        return True
    # A form that changes a password has several such boxes.
    is_bare = (
        len("".join(map(str.strip, _OWN_TEXT(root)))) <= _MOST_LETTERS and _OWN_LINKS(root) <= _MOST_LINKS
    )
    return is_bare and len(boxes) == 1 and not _IN_FRAME(boxes[0])


def offers_login(root: Element) -> bool:
    """Whether a page has a link to log in, which sites seldom show to a visitor who has."""
    return any(
        looks_like_login(split_url("//_/" + anchor.get("href", "")[:500].split("//")[-1].lstrip("/")))
        for anchor in root.iter("a")
        if speaks_of_login(label_of(anchor))
    )

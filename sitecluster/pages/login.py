"""What a page shows of a visitor who is not logged in."""

from collections import defaultdict

from lxml import etree

from sitecluster.hashing import text_number
from sitecluster.pages.html import Element, is_password_box, label_of, spaced_text_of
from sitecluster.recent import Recent
from sitecluster.urls.acting import looks_like_login, speaks_of_login
from sitecluster.urls.forms import ids_of
from sitecluster.urls.parsing import Url, split_url

_OUTSIDE_FRAME = "not(ancestor::nav | ancestor::header | ancestor::footer | ancestor::aside)"
# A form's own words are in its controls. The form itself may hold the whole page.
_IN_A_CONTROL = "ancestor::label | ancestor::button | ancestor::select | parent::script | parent::style"
_OWN_TEXT = etree.XPath(f"//body//text()[not({_IN_A_CONTROL})][{_OUTSIDE_FRAME}]")
_OWN_LINKS = etree.XPath(f"count(//a[@href][{_OUTSIDE_FRAME}])")
_IN_FRAME = etree.XPath("boolean(ancestor::nav | ancestor::header | ancestor::footer | ancestor::aside)")
# Beside its form, a login page has a sentence or two, and links to sign up and to reset a password.
_MOST_LETTERS, _MOST_LINKS = 200, 3
# One page may have two addresses. The same text at so many unrelated ones stands in for their pages.
_STANDS_IN_FOR = 3
_REMEMBERED_TEXTS = 1000


def _place_of(box: Element) -> int:
    """Return a number for where a password box stands. The body's id may be the page's own."""
    return text_number(
        repr(
            [(ancestor.tag, ancestor.get("id")) for ancestor in box.iterancestors() if ancestor.tag != "body"]
        )
    )


def _is_bare(root: Element) -> bool:
    return len("".join(map(str.strip, _OWN_TEXT(root)))) <= _MOST_LETTERS and _OWN_LINKS(root) <= _MOST_LINKS


class LoginPages:
    """Tells one site's login walls from its pages with a login box. A wall stands in place of another page."""

    def __init__(self) -> None:
        self._texts_beside: dict[int, set[int]] = defaultdict(set)
        """For each place of a box, a few of the different texts that pages have beside it."""
        self._subjects_of_text: Recent[int, set[object]] = Recent(_REMEMBERED_TEXTS)

    def is_wall(self, root: Element, url: Url, is_redirected: bool = False) -> bool:
        """`is_redirected` says that the request was for a page with an unrelated address."""
        if not (
            boxes := [(_place_of(box), _IN_FRAME(box)) for box in root.iter("input") if is_password_box(box)]
        ):
            return False
        text, is_bare = text_number(" ".join(map(str.strip, _OWN_TEXT(root)))), _is_bare(root)
        # A box that other pages have beside content of their own is a part of the site's frame.
        own_boxes = [
            place for place, is_in_frame in boxes if not is_in_frame and self._texts_beside[place] <= {text}
        ]
        # A form that changes a password has several boxes.
        if len(own_boxes) == 1 and (is_bare or is_redirected):
            return True
        for place, _ in () if is_bare else boxes:
            self._texts_beside[place].update([text] * (len(self._texts_beside[place]) < 2))
        subjects = self._subjects_of_text[text] = self._subjects_of_text.get(text) or set()
        subjects.update([ids_of(url) or url.segments[-1:]] * (len(subjects) < _STANDS_IN_FOR))
        if is_redirected and looks_like_login(url):
            return True
        headings = map(spaced_text_of, root.iter("title", "h1"))
        return len(subjects) >= _STANDS_IN_FOR and (bool(own_boxes) or any(map(speaks_of_login, headings)))


def offers_login(root: Element) -> bool:
    """Whether a page has a box or a link to log in, which sites seldom show to a visitor who has."""
    return any(map(is_password_box, root.iter("input"))) or any(
        looks_like_login(split_url("//_/" + anchor.get("href", "")[:500].split("//")[-1].lstrip("/")))
        for anchor in root.iter("a")
        if speaks_of_login(label_of(anchor))
    )

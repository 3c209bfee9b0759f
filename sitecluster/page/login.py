"""What a page shows of a visitor who is not logged in."""

from collections import defaultdict

from lxml import etree

from sitecluster.page.html import IN_FRAME, Element, is_in_frame
from sitecluster.page.page import Page
from sitecluster.page.text import label_of, spaced_text_of
from sitecluster.recent import Recent
from sitecluster.urls.acting import looks_like_login, speaks_of_login
from sitecluster.urls.forms import ids_of
from sitecluster.urls.parsing import split_url

# A form's own words are in its controls. The form itself may hold the whole page.
_TEXTS = etree.XPath(
    "//body//text()[not(ancestor::label | ancestor::button | ancestor::select | parent::script | parent::style)]"
    f"[not({IN_FRAME})]"
)
_LINKS = etree.XPath(f"count(//a[@href][not({IN_FRAME})])")
# Beside its form, a login page has a sentence or two, and links to sign up and to reset a password.
_MOST_LETTERS, _MOST_LINKS = 200, 3
# One page may have two addresses. The same text at so many unrelated ones stands in for their pages.
_STANDS_IN_FOR = 3
_REMEMBERED_TEXTS = 1000


def _place_of(box: Element) -> int:
    """Return a number for where a password box stands. The body's id may be the page's own."""
    return hash(tuple((above.tag, above.get("id")) for above in box.iterancestors() if above.tag != "body"))


class LoginPages:
    """Tells one site's login walls from its pages with a login box. A wall stands in place of another page."""

    def __init__(self) -> None:
        self._texts_beside: dict[int, set[int]] = defaultdict(set)
        """For each place of a box, a few of the different texts that pages have beside it."""
        self._subjects_of_text: Recent[int, set[object]] = Recent(_REMEMBERED_TEXTS)

    def is_wall(self, page: Page, is_redirected: bool = False) -> bool:
        """`is_redirected` says that the request was for a page with an unrelated address."""
        if not (boxes := page.password_boxes):
            return False
        texts = [text.strip() for text in _TEXTS(page.root)]
        text = hash(tuple(filter(None, texts)))
        is_bare = len("".join(texts)) <= _MOST_LETTERS and _LINKS(page.root) <= _MOST_LINKS
        # A form that changes a password has several boxes.
        own_boxes = self._count_own(boxes, text)
        if own_boxes == 1 and (is_bare or is_redirected):
            return True
        if not is_bare:
            self._note_text_beside(boxes, text)
        is_repeated = self._stands_in_for_others(page, text, own_boxes > 0)
        return is_repeated or (is_redirected and looks_like_login(page.address))

    def _count_own(self, boxes: list[Element], text: int) -> int:
        """A box that other pages have beside content of their own is a part of the site's frame."""
        return sum(not is_in_frame(box) and self._texts_beside[_place_of(box)] <= {text} for box in boxes)

    def _note_text_beside(self, boxes: list[Element], text: int) -> None:
        for place in map(_place_of, boxes):
            if len(self._texts_beside[place]) < 2:
                self._texts_beside[place].add(text)

    def _stands_in_for_others(self, page: Page, text: int, has_own_box: bool) -> bool:
        subjects = self._subjects_of_text[text] = self._subjects_of_text.get(text) or set()
        if len(subjects) < _STANDS_IN_FOR:
            subjects.add(ids_of(page.address) or page.address.segments[-1:])
        headings = map(spaced_text_of, page.root.iter("title", "h1"))
        return len(subjects) >= _STANDS_IN_FOR and (has_own_box or any(map(speaks_of_login, headings)))


def offers_login(page: Page) -> bool:
    """Whether a page has a box or a link to log in, which sites seldom show to a visitor who has."""
    return bool(page.password_boxes) or any(
        looks_like_login(split_url("//_/" + anchor.get("href", "")[:500].split("//")[-1].lstrip("/")))
        for anchor in page.root.iter("a")
        if speaks_of_login(label_of(anchor))
    )

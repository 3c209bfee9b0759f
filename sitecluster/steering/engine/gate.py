"""The gate: it decides whether a request of our own may go out, at its start and at every redirect."""

from collections.abc import Callable
from enum import Enum, auto

from sitecluster.page.acting import Actions, acts
from sitecluster.recent import Recent
from sitecluster.steering.link_guard import LinkGuard
from sitecluster.steering.policy.targets import Targets
from sitecluster.steering.queue.lanes import ACTS
from sitecluster.urls.acting import has_command, may_be_a_command
from sitecluster.urls.paging import added_to
from sitecluster.urls.parsing import MAX_URL_LENGTH, Url, joined_site, site_of, split_url
from sitecluster.urls.secrets import Secrets

OFF_SITE = "it is on another site"
_REMEMBERED_LINKS = 30_000
# Some sites make a token for each link. Those have telling names, by which they are masked too.
_MOST_TOKENS = 100


class Reach(Enum):
    """Where a request may lead."""

    SITE = auto()
    """The crawl's own sites."""
    ANYWHERE = auto()
    """Also other sites, which get no credentials: a sitemap or robots.txt may stand on any host."""


def acting_reason(why: str) -> str:
    return f"{ACTS}: {why}; a keep rule would follow it"


class Gate:
    """Keeps our requests on the crawl's sites, and away from links that change something."""

    def __init__(
        self, joins: tuple[str, ...], is_kept: Callable[[str, bool], bool], secrets: Secrets, targets: Targets
    ) -> None:
        """`is_kept` tells whether a keep rule of the user's names a URL and, if asked, its host too."""
        self.is_logged_in = False
        self.links = LinkGuard(targets, lambda: self.is_logged_in)
        self._targets = targets
        self._joins = joins
        self._secrets = secrets
        self._is_kept = is_kept
        self._sites: set[str] = set()
        self._named_commands: list[Url] = []
        self._acting: Recent[str, str] = Recent(_REMEMBERED_LINKS)

    def site_of(self, url: str) -> str:
        return joined_site(site_of(url), self._joins)

    def open_site(self, url: str) -> None:
        """Let requests go to a URL's site: the user named it, or a start URL has moved there."""
        self._sites.add(self.site_of(url))

    def note_start(self, url: str) -> None:
        """The user vouches for the words of a start URL, such as a filter `flag=1`, on its further pages too."""
        self.open_site(url)
        if has_command(address := split_url(url)):
            self._named_commands.append(address)

    def is_on_site(self, url: str) -> bool:
        return self.site_of(url) in self._sites or self._is_kept(url, True)

    def read_link(self, page: Actions, url: str) -> None:
        """Take in what a page shows of a link. Only an ordinary label clears one that another page showed to act."""
        if why := page.why_it_acts(url, self._is_wanted(url)):
            self._acting[url] = why
            for token in (
                page.tokens_in(url) if "=" in url and len(self._secrets.values) < _MOST_TOKENS else ()
            ):
                self._secrets.add(token)
        elif url not in self._acting or page.has_ordinary_label(url):
            self._acting[url] = ""

    def note_link(self, url: str, is_acting: bool) -> None:
        """Take in the verdict that was stored with a request, which another run or worker may have queued."""
        if url not in self._acting:
            self._acting[url] = "its page showed that it changes something" * is_acting

    def _is_wanted(self, url: str) -> bool:
        return self._targets.has_form(url, split_url(url[:MAX_URL_LENGTH]))

    def _is_a_command(self, url: Url) -> bool:
        """Judge a URL that no page has shown, such as a redirect's."""
        additions = (added_to(named, url) for named in self._named_commands)
        if any(added and not has_command(added) for added in additions):
            return False
        return acts(url) or (self.is_logged_in and may_be_a_command(url, ""))

    def why_it_acts(self, url: str) -> str | None:
        why = self._acting.get(url)
        if why is None and self._is_a_command(split_url(url[:MAX_URL_LENGTH])) and not self._is_wanted(url):
            why = "its URL is a command"
        return acting_reason(why) if why and not self._is_kept(url, False) else None

    def why_not(self, url: str, reach: Reach = Reach.SITE) -> str | None:
        """Why a request for a URL must not be sent, or None if it may be."""
        if reach is Reach.SITE and not self.is_on_site(url):
            return OFF_SITE
        return self.why_it_acts(url)

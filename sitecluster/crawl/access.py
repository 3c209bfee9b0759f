"""Where one crawler's requests may go, and with which credentials."""

import logging
from collections.abc import Callable

from scrapy import Request
from scrapy.crawler import Crawler
from w3lib.url import safe_url_string

from sitecluster.crawl.components import PerCrawler
from sitecluster.inputs.cookies import read_saved_login
from sitecluster.steering.config import read_config
from sitecluster.steering.credentials import Credentials
from sitecluster.steering.engine.gate import Gate
from sitecluster.urls.secrets import Secrets

logger = logging.getLogger("sitecluster")

_LOGIN_HEADERS = ("Authorization", "Cookie")


class _Masking(logging.Filter):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self._secrets = secrets

    def filter(self, record: logging.LogRecord) -> bool:
        if (masked := self._secrets.mask(message := record.getMessage())) != message:
            record.msg, record.args = masked, ()
        if record.exc_info and not record.exc_text:
            record.exc_text = self._secrets.mask(logging.Formatter().formatException(record.exc_info))
        return True


class Access(PerCrawler):
    """A crawler's gate, credentials and secrets, which its middlewares and its spider share."""

    def __init__(self, crawler: Crawler) -> None:
        config = read_config(crawler.settings)
        super().__init__(crawler)
        self.is_own_spider: bool = getattr(crawler.spidercls, "sitecluster_is_own", False)
        self.is_kept: Callable[[str, bool], bool] = lambda url, by_host: False
        self.secrets = Secrets()
        self.gate = Gate(
            config.joins, lambda url, by_host: self.is_kept(url, by_host), self.secrets, config.targets
        )
        self.named_urls = set(map(safe_url_string, config.targets.examples))
        """Those that the user gave, and so may be fetched whatever they look like."""
        saved = read_saved_login(config.cookies_file) if config.cookies_file else None
        self.credentials = Credentials(self.secrets, config.headers, config.cookies, saved, config.joins)
        self._secure_starts: set[str] = set()
        headers = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        usual = {str(name).title(): value for name, value in headers.items()}
        for name, value in usual.items():
            self.credentials.note_header(name, str(value))
        self.gate.is_logged_in = bool(self.credentials) or any(map(usual.get, _LOGIN_HEADERS))
        self._masking = _Masking(self.secrets)

    def mask_the_log(self) -> None:
        """A user's spider keeps its own log as it is, but for our lines."""
        for part in (logger, *(logging.getLogger().handlers if self.is_own_spider else ())):
            part.addFilter(self._masking)

    def unmask_the_log(self) -> None:
        logger.removeFilter(self._masking)

    def add_start(self, url: str) -> str:
        """Note a start URL, and give it without its password."""
        url = self.credentials.add_start(url)
        self.gate.note_start(url)
        self.gate.is_logged_in |= bool(self.credentials)
        self.secrets.sites.add(self.gate.site_of(url))
        if url.lower().startswith("https:"):
            self._secure_starts.add(self.gate.site_of(url))
        return url

    def is_downgrade(self, url: str) -> bool:
        return not url.lower().startswith("https:") and self.gate.site_of(url) in self._secure_starts

    def note_users_request(self, request: Request) -> None:
        """A spider that sends a password or brings its own cookies is logged in, and our requests with it."""
        if "redirect_times" not in request.meta:
            self.gate.open_site(request.url)
        brings_login = any(name in request.headers for name in _LOGIN_HEADERS) and "depth" not in request.meta
        sends_password = request.method == "POST" and b"pass" in request.body.lower()
        self.gate.is_logged_in |= brings_login or sends_password or bool(request.cookies)

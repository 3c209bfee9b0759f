"""Ranks: the order of a lane's requests among those of one priority. The highest goes first."""

from sitecluster.frontier.links import Link
from sitecluster.hashing import stable_number
from sitecluster.policy.modes.base import Mode
from sitecluster.urls.parsing import Url

# Start requests go after all others of their priority, as in Scrapy.
_AFTER_ALL_OTHERS = 1 << 50
# A rank holds a distance and a random place above a serial number, and stays below the ranks of start requests.
_MOST_DRY, _RANDOM_PLACES, _NUMBERS = 63, 1 << 10, 1 << 33


def rank_of(number: int, url: Url, link: Link, mode: Mode, newest_first: bool) -> int:
    if link.start:
        return -number - _AFTER_ALL_OTHERS
    if mode.checks and not link.exempt:
        # Siblings go in an order that is random but always the same, so that a dry run of them is a
        # sample and not a stretch of the alphabet.
        # The nearer to the last page with something new, the sooner: a calendar is filled in around its finds.
        nearness = _MOST_DRY - min(link.dry, _MOST_DRY)
        return (nearness * _RANDOM_PLACES + stable_number(url[1:3]) % _RANDOM_PLACES) * _NUMBERS + number
    return number if newest_first and not mode.steers else -number

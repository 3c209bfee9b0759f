"""Observe: learn, and leave Scrapy's order and pages as they are."""

from sitecluster.policy.modes.base import Mode, Pace


class Observe(Mode):
    name = "observe"
    pace = Pace(first=10, growth=4.0, surprised_growth=4.0)
    steers = checks = False

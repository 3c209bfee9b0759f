"""Spiders and components that are built on plug-ins."""

import sys

import redis
from scrapy_redis.dupefilter import RFPDupeFilter
from scrapy_redis.spiders import RedisSpider

from tests.spiders import products_of


class OwnRedisFilter(RFPDupeFilter):
    pass


class Telling(redis.Redis):
    def __init__(self, *args, **kwargs):
        print("a client of our own", file=sys.stderr)
        super().__init__(*args, **kwargs)


class Seeded(RedisSpider):
    name = "seeded"

    async def start(self):
        for request in ():
            yield request

    def parse(self, response):
        yield from products_of(response)

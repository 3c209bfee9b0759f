"""An ordinary spider for the demo shop, which knows nothing of sitecluster.

Serve the shop with `sitecluster demo --serve 8000`, then run `scrapy crawl products -O products.jsonl`.
"""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response


class ProductSpider(Spider):
    name = "products"
    url = "http://127.0.0.1:8000/"

    async def start(self) -> AsyncIterator[Request]:
        yield Request(self.url)

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Any]:
        for product in response.css("article.product"):
            yield {
                "name": product.css("h1::text").get(),
                "price": product.css(".price::text").get(),
                "code": product.css("td::text").get(),
            }
        yield from response.follow_all(response.css("a::attr(href)").getall())

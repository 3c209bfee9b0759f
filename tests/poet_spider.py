"""A spider whose callback takes a page object."""

from web_poet import WebPage

from tests.spiders import Follow, products_of


class Poet(Follow):
    def parse(self, response, page: WebPage):
        yield from products_of(page)
        yield from response.follow_all(page.css("a::attr(href)").getall(), self.parse, meta={"inject": []})

    async def start(self):
        async for request in super().start():
            yield request.replace(callback=self.parse)

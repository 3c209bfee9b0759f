"""Scrapy 2.19 refuses scrapy-deltafetch as it is, since it lacks an asynchronous method."""

from scrapy_deltafetch import DeltaFetch


class AsyncDeltaFetch(DeltaFetch):
    async def process_spider_output_async(self, response, result, spider):
        for output in self.process_spider_output(response, [one async for one in result], spider):
            yield output

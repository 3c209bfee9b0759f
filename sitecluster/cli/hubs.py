"""sitecluster hubs"""

import click

from sitecluster.cli.running import browser_option, login_options, setting_option, settings_in
from sitecluster.errors import InputError
from sitecluster.files import check_writable, replacing
from sitecluster.output.console import say, show_templates
from sitecluster.work import report


@click.command(
    "hubs", epilog="Example: sitecluster hubs https://example.com/ -o model.json --keywords words.txt"
)
@click.argument("url")
@click.option("-o", "--out", "output", metavar="MODEL.json", required=True, help="Where to write the model.")
@click.option("--keywords", metavar="FILE", help="Words to search for, one a line. Default: the site's own.")
@click.option("--search-url", metavar="URL", help="The search's URL, with {} for the word.")
@click.option("--form", metavar="SELECTOR", help="CSS or XPath of the search form.")
@click.option(
    "--budget", type=click.IntRange(min=3), metavar="N", help="The most requests to make. Default: 50."
)
@click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper: its statistical rule alone.",
)
@login_options
@browser_option
@setting_option
def command(
    url: str,
    output: str,
    keywords: str | None,
    search_url: str | None,
    form: str | None,
    budget: int | None,
    method: str,
    browser: bool,
    overrides: tuple[str, ...],
    cookie: tuple[str, ...],
    cookies: str | None,
    header: tuple[str, ...],
) -> None:
    """Learn a site's URL patterns from its search results, without fetching a result."""
    from sitecluster.addon.running import run_spider
    from sitecluster.addon.search.hub_spider import HubSpider
    from sitecluster.model.model import Model, model_json

    check_writable(output)
    settings = {
        "SEARCH_KEYWORDS": keywords,
        "SEARCH_URL": search_url,
        "SEARCH_FORM": form,
        "SEARCH_BUDGET": budget,
        "COOKIE": list(cookie),
        "COOKIES": cookies,
        "HEADER": list(header),
    }
    settings = {f"SITECLUSTER_{name}": value for name, value in settings.items()}

    crawler = run_spider(
        HubSpider,
        {**settings, "SITECLUSTER_BROWSER": browser, **settings_in(overrides)},
        lambda crawler: report(f"{crawler.stats.get_value('response_received_count', 0):,} requests made"),
        url=url,
        method=method,
    )
    spider = crawler.spider
    assert isinstance(spider, HubSpider)
    searcher = spider.searcher
    if searcher.model is None:
        raise InputError(spider.problem) if spider.problem else click.Abort()
    model = Model([searcher.model])
    with replacing(output) as file:
        file.write(spider.access.secrets.mask(model_json(model)).encode())
    show_templates(model)
    entities = [
        match.pattern for template in model.templates if template.entity for match in template.patterns
    ]
    say(
        f"{len(searcher.hubs)} result pages from {searcher.requests} requests through {searcher.search}; wrote {output}"
    )
    say(f"URL patterns of the results: {', '.join(entities) or 'none stands out'}")

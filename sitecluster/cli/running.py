"""The options of the commands that crawl."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from sitecluster.errors import InputError

Command = TypeVar("Command", bound=Callable[..., Any])

setting_option = click.option(
    "-s",
    "--set",
    "overrides",
    metavar="NAME=VALUE",
    multiple=True,
    help="Set any Scrapy or sitecluster setting.",
)
browser_option = click.option(
    "--browser", is_flag=True, help="Use a browser for the pages that need one (the playwright extra)."
)


def login_options(command: Command) -> Command:
    for option in (
        click.option(
            "--header", metavar="'Name: value'", multiple=True, help="Send this header to the site."
        ),
        click.option(
            "--cookies", metavar="FILE", help="A browser's cookies.txt, or Playwright's storage state."
        ),
        click.option("--cookie", metavar="NAME=VALUE", multiple=True, help="Send this cookie to the site."),
    ):
        command = option(command)
    return command


def settings_in(overrides: Sequence[str]) -> dict[str, str]:
    settings = {}
    for override in overrides:
        name, equals, value = override.partition("=")
        if not equals or not name:
            raise InputError(f"-s {override}: write it as NAME=VALUE")
        settings[name.strip()] = value
    return settings

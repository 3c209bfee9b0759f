"""Small sites for real crawls."""

import random
import re

from sitecluster.demo.server import Answer

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def prose(seed, words=14):
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices(SYLLABLES, k=3)) for _ in range(words))


def links(targets, kind="links"):
    pairs = (target if isinstance(target, tuple) else (target, "more") for target in targets)
    return (
        f'<ul class="{kind}">'
        + "".join(f'<li><a href="{href}">{text}</a></li>' for href, text in pairs)
        + "</ul>"
    )


def page(content, title="Site"):
    return f"<html><head><title>{title}</title></head><body><div id='top'>A site</div>{content}</body></html>"


def product(number, extra=""):
    name = prose(("name", number), 3)
    facts = f"<table><tr><th>Price</th><td class='price'>{number}.99</td></tr></table>"
    return page(
        f"<article class='product'><h1>{name}</h1><p>{prose(number)}</p>{facts}</article>{extra}", name
    )


def listing(numbers, extra="", href="/p/{}"):
    cards = [(href.format(number), prose(("name", number), 3)) for number in numbers]
    return page(f"<section class='listing'><h2>Results</h2>{links(cards, 'cards')}</section>{extra}")


def note(seed, extra=""):
    return page(
        f"<blockquote class='note'><h3>Note</h3><em>{prose(('note', seed))}</em><hr></blockquote>{extra}"
    )


def redirect(to, **headers):
    return Answer("", 302, {"Location": to, **headers})


def routed(routes):
    """A site from regexes for the path and query. Groups become arguments, as numbers where they can."""

    def site(asked):
        for pattern, answer in routes.items():
            if found := re.fullmatch(pattern, asked.target):
                values = (int(group) if (group or "").isdigit() else group for group in found.groups())
                return answer(*values) if callable(answer) else answer
        return None

    return site


def catalogue(products=100, notes=0, per_page=10, routes=()):
    """Paged lists of products, each product with `notes` unwanted pages."""
    pages = products // per_page

    def paged(number):
        onward = links([f"/list?page={number + 1}"] * (number < pages), "pager")
        return listing(range((number - 1) * per_page, number * per_page), onward)

    return routed(
        {
            **dict(routes),
            "/": page(links(["/list?page=1", "/about"])),
            "/about": page(f"<address>{prose('about')}</address>"),
            r"/list\?page=(\d+)": paged,
            r"/p/(\d+)": lambda n: product(n, links([f"/note/{n}-{i}" for i in range(notes)])),
            r"/note/(.+)": note,
        }
    )


def count(server, regex):
    return sum(re.fullmatch(regex, target) is not None for target in server.log)


def distinct(server, regex):
    return len(
        {found.groups() or found[0] for target in server.log if (found := re.fullmatch(regex, target))}
    )

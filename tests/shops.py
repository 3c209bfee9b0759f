"""A shop that changes from day to day."""

import random

from sitecluster.demo.server import Answer
from tests.sites import links, page, prose

HOME = "http://shop.example/"
PER_PAGE = 25


class ChangingShop:
    """`shows` is where a new price can be seen besides the product's page: in the lists, the sitemap, or nowhere."""

    def __init__(self, size=400, shows="lists", sitemap=False, etags=False):
        self.prices = {number: 10 + number for number in range(size)}
        self.dates = dict.fromkeys(self.prices, 0)
        self.shows, self.sitemap, self.etags = shows, sitemap, etags
        self.day, self.next_number, self.trouble, self.style, self.home = 0, size, None, "", HOME

    def age(self, share=0.02):
        """Go on to the next day, and return its changes."""
        self.day += 1
        count = max(2, int(len(self.prices) * share))
        # The first products stay, since one is the example.
        drawn = random.Random(self.day).sample(sorted(self.prices)[5:], count + count // 2)
        added = range(self.next_number, self.next_number + count)
        self.next_number += count
        for number in (*drawn[:count], *added):
            self.prices[number] = self.prices.get(number, number) + 1000
            if self.shows == "sitemap" or number in added:
                self.dates[number] = self.day
        for number in drawn[count:]:
            del self.prices[number]
        kinds = {"changed": drawn[:count], "removed": drawn[count:], "added": added}
        return {(kind, f"{self.home}p/{number}") for kind, numbers in kinds.items() for number in numbers}

    def __call__(self, asked):
        if self.trouble and asked.path != "/":
            return self.trouble
        footer = f"<footer>Online now: {random.Random(f'{self.day}{asked.target}').randrange(900) * self.day}</footer>"
        numbers = sorted(self.prices, reverse=True)
        if asked.path == "/":
            return page(links(["/list?page=1", *["/sitemap.xml"] * self.sitemap]) + footer)
        if asked.path == "/sitemap.xml" and self.sitemap:
            entries = (
                f"<url><loc>{self.home}p/{n}</loc><lastmod>2026-01-{1 + self.dates[n]:02}</lastmod></url>"
                for n in numbers
            )
            return Answer(f"<urlset>{''.join(entries)}</urlset>", headers={"Content-Type": "application/xml"})
        if asked.path == "/list":
            at = int(asked.params["page"])
            cards = "".join(
                f'<li><a href="/p/{n}">{prose(("name", n), 3)}</a> <i>{self.prices[n] if self.shows == "lists" else ""}</i></li>'
                for n in numbers[(at - 1) * PER_PAGE : at * PER_PAGE]
            )
            onward = links([f"/list?page={at + 1}"] * (at * PER_PAGE < len(numbers)), "pager")
            return page(f'<ol class="cards">{cards}</ol>{onward}{footer}')
        if asked.path.startswith("/p/") and (number := int(asked.path[3:])) in self.prices:
            tag = {"ETag": f'"{self.prices[number]}"'} if self.etags else {}
            if tag and asked.headers.get("if-none-match") == tag["ETag"]:
                return Answer("", 304, tag)
            body = (
                f'<article class="product"><h1>{prose(("name", number), 3)}</h1><p>{prose(number)}</p>'
                f'<span class="price">${self.prices[number]}.99</span></article>'
            )
            body = (
                body.replace('class="', 'class="new-').replace("article", "main").replace("span", "b")
                if self.style
                else body
            )
            return Answer(page(body + footer, prose(("name", number), 3)), headers=tag)
        return None

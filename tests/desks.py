"""Help desks whose buttons are links, in words that no list has."""

from dataclasses import dataclass, field

from tests.sites import links, page, prose, redirect

ROWS = 12


@dataclass
class Desk:
    """Any URL that it does not know as a page acts, and is noted in `acted`."""

    ticket: str = "/t/{id}"
    row: str = '<a href="{url}">{title}</a>'
    in_rows: str = ""
    on_tickets: str = ""
    on_one_ticket: str = ""
    pager: str = '<a href="/lijst?blz={next}">Volgende</a>'
    count: int = 36
    acted: list = field(default_factory=list)

    def __post_init__(self):
        self.tickets = {self._filled(self.ticket, n): n for n in range(1, self.count + 1)}

    def _filled(self, text, number):
        title = prose(("title", number), 3)
        values = {"id": 100 + number, "title": title, "slug": title.replace(" ", "-"), "votes": number * 37}
        return text.format(url=self.ticket.format(**values), **values)

    def _page(self, title, content):
        menu = links([("/", "Start"), ("/lijst", "Lijst"), ("/over", "Over ons")])
        return page(f"<nav>{menu}</nav><main><h1>{title}</h1>{content}</main>", title)

    def _list(self, number):
        shown = range((number - 1) * ROWS + 1, min(number * ROWS, self.count) + 1)
        rows = (self._filled(f"<tr><td>{self.row}</td><td>{self.in_rows}</td></tr>", n) for n in shown)
        pager = self.pager.format(next=number + 1, offset=number * ROWS) * (number * ROWS < self.count)
        return self._page("Lijst", f"<table><tbody>{''.join(rows)}</tbody></table><p>{pager}</p>")

    def __call__(self, asked):
        if number := self.tickets.get(asked.target):
            buttons = f"<div>{self.on_tickets}</div><footer>{self.on_one_ticket * (number == 7)}</footer>"
            return self._page(
                self._filled("{title}", number), f"<p>{prose(number)}</p>{self._filled(buttons, number)}"
            )
        if asked.target in ("/", "/over"):
            return self._page(asked.target, f"<address>{prose(asked.target)}</address>")
        if asked.path == "/lijst" and asked.params.keys() <= {"blz", "vanaf", "na"}:
            return self._list(int(asked.params.get("blz", 1)) + int(asked.params.get("vanaf", 0)) // ROWS)
        if asked.path not in ("/robots.txt", "/sitemap.xml"):
            self.acted.append(asked.target)
            return redirect("/lijst")
        return None

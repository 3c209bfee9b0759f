"""The demo shop's register of makers: no link leads to them, and its search shows only a few at a time."""

import random

from sitecluster.demo.server import Asked

_MAKERS, _CAP = 300, 20
_REGIONS = ("Coast", "Dales", "Fens", "Highlands", "Midlands", "Moors")
_TRADES = ("Joinery", "Pottery", "Weaving", "Glassworks", "Forge")
_NAMES = (
    "Alder",
    "Birch",
    "Cedar",
    "Dunn",
    "Ellis",
    "Frost",
    "Grey",
    "Hale",
    "Irwin",
    "Jory",
    "Kerr",
    "Lowe",
)
_FORM = (
    '<form action="/makers/search"><select name="region"><option value="">All regions</option>'
    + "".join(f"<option>{region}</option>" for region in _REGIONS)
    + '</select> Founded from <input type="number" name="year_from"> to <input type="number" name="year_to">'
    "<button>Search</button></form>"
)


def _maker(number: int) -> tuple[str, str, int]:
    """Its name, region and year."""
    chance = random.Random(number)
    name = f"{_NAMES[number % 12]} and {_NAMES[number // 12 % 12]} {_TRADES[number // 144 + chance.randrange(3)]}"
    return name, chance.choice(_REGIONS), chance.randint(1900, 2020)


def _page(title: str, content: str) -> str:
    return (
        f"<html><head><title>{title}</title></head><body><main><h1>{title}</h1>{content}</main></body></html>"
    )


def register_page(asked: Asked) -> str | None:
    rest, params = asked.path.removeprefix("/makers/"), asked.params
    if rest.isdecimal() and int(rest) < _MAKERS:
        name, region, year = _maker(int(rest))
        return _page(
            name, f'<dl class="maker"><dt>Region</dt><dd>{region}</dd><dt>Founded</dt><dd>{year}</dd></dl>'
        )
    if rest != "search":
        return None if rest else _page("Register of makers", _FORM)
    first, last = (
        int(text) if (text := params.get(end, "")).isdecimal() else None for end in ("year_from", "year_to")
    )
    found = [
        f'<li><a href="/makers/{number}">{name}</a></li>'
        for number, (name, region, year) in enumerate(map(_maker, range(_MAKERS)))
        if params.get("region", "") in ("", region)
        and (first or 0) <= year <= (year if last is None else last)
    ]
    said = f"Showing the first {_CAP} of {len(found)}" if len(found) > _CAP else f"{len(found)} results"
    return _page(
        "Register of makers", f'{_FORM}<p>{said}</p><ul class="results">{"".join(found[:_CAP])}</ul>'
    )

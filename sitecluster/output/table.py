"""The table of templates for a terminal or a log."""

import io

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sitecluster.files import printable
from sitecluster.model.model import Model, site_models
from sitecluster.model.templates import SiteModel, Template
from sitecluster.words import counted

_TEMPLATES, _SITES, _PATTERNS = 30, 10, 3


def _columns_of(templates: list[Template]) -> dict[str, list[str]]:
    """Return the cells of each column that has something to say."""
    columns: dict[str, list[str]] = {
        name: [] for name in ("template", "name", "role", "pages", "URLs", "items")
    }
    for template in templates:
        counts = (f"{count:,}" for count in (template.pages, template.urls, template.items))
        row = template.id, printable(template.name), printable(template.role), *counts
        for cells, cell in zip(columns.values(), row, strict=True):
            cells.append(cell)
    blank = {"role": "unknown", "pages": "0", "items": "0"}
    return {name: cells for name, cells in columns.items() if set(cells) - {blank.get(name, "")}}


def _patterns_and_example(template: Template) -> Text:
    text = Text("\n".join(printable(match.pattern) for match in template.patterns[:_PATTERNS]))
    if len(template.patterns) > _PATTERNS:
        text.append(f" and {len(template.patterns) - _PATTERNS} more")
    for example in template.examples[:1]:
        has_host = example.count("/") > 2 and "//" in example
        path = printable("/" + example.split("/", 3)[-1] if has_host else example)
        if path != text.plain:
            text.append("\n" * bool(text) + f"  e.g. {path[:70]}{'…' * (len(path) > 70)}", style="dim")
    return text


def _site_table(site: SiteModel, rows: int) -> Table:
    shown = [template for template in site.templates[:rows] if template.urls]
    hidden = len(site.templates) - len(shown)
    more = f"and {counted(hidden, 'smaller template')}" if hidden else None
    title = Text(f"{printable(site.site) or 'paths without a host'}: {len(site.templates):,} templates")
    table = Table(
        title=title,
        caption=more,
        box=box.SIMPLE_HEAD,
        title_justify="left",
        caption_justify="left",
        pad_edge=False,
    )
    columns = _columns_of(shown)
    for name in columns:
        table.add_column(
            name, justify="left" if name in ("template", "name", "role") else "right", no_wrap=True
        )
    table.add_column("patterns, and an example", overflow="fold")
    for template, *cells in zip(shown, *columns.values(), strict=True):
        table.add_row(*map(Text, cells), _patterns_and_example(template))
    return table


def print_templates(model: Model, console: Console) -> None:
    sites = sorted(site_models(model).values(), key=lambda site: -sum(t.urls for t in site.templates))
    for site in sites[:_SITES]:
        console.print(_site_table(site, _TEMPLATES if len(sites) == 1 else 8))
    if len(sites) > _SITES:
        console.print(f"and {len(sites) - _SITES:,} more sites")


def table_text(model: Model, width: int = 120) -> str:
    text = io.StringIO()
    print_templates(model, Console(file=text, width=width, color_system=None))
    lines = (line.rstrip() for line in text.getvalue().splitlines() if line.strip())
    return "\n".join(line.replace("─", "-") if not line.strip(" ─") else line for line in lines)

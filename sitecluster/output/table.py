"""The table of templates for a terminal or a log."""

import io

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sitecluster.files import printable
from sitecluster.model.model import Model, site_models
from sitecluster.model.templates import SiteModel

_TEMPLATES, _SITES, _PATTERNS = 30, 10, 3


def _site_table(site: SiteModel, rows: int) -> Table:
    shown = [template for template in site.templates[:rows] if template.urls]
    hidden = len(site.templates) - len(shown)
    more = f"and {hidden:,} smaller template{'s' * (hidden > 1)}" if hidden else None
    title = Text(f"{printable(site.site) or 'paths without a host'}: {len(site.templates):,} templates")
    table = Table(
        title=title,
        caption=more,
        box=box.SIMPLE_HEAD,
        title_justify="left",
        caption_justify="left",
        pad_edge=False,
    )
    columns = {
        "template": [template.id for template in shown],
        "name": [printable(template.name) for template in shown] * any(t.name for t in shown),
        "role": [printable(template.role) for template in shown] * any(t.role != "unknown" for t in shown),
        "pages": [f"{template.pages:,}" for template in shown] * any(template.pages for template in shown),
        "URLs": [f"{template.urls:,}" for template in shown],
        "items": [f"{template.items:,}" for template in shown] * any(template.items for template in shown),
    }
    columns = {name: cells for name, cells in columns.items() if cells}
    for name in columns:
        table.add_column(
            name, justify="left" if name in ("template", "name", "role") else "right", no_wrap=True
        )
    table.add_column("patterns, and an example", overflow="fold")
    for template, *cells in zip(shown, *columns.values(), strict=True):
        text = Text("\n".join(printable(match.pattern) for match in template.patterns[:_PATTERNS]))
        if len(template.patterns) > _PATTERNS:
            text.append(f" and {len(template.patterns) - _PATTERNS} more")
        for example in template.examples[:1]:
            path = printable(
                "/" + example.split("/", 3)[-1] if example.count("/") > 2 and "//" in example else example
            )
            if path != text.plain:
                text.append("\n" * bool(text) + f"  e.g. {path[:70]}{'…' * (len(path) > 70)}", style="dim")
        table.add_row(*map(Text, cells), text)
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

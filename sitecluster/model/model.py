"""The model: the templates and patterns of one or more sites, and its file."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from sitecluster.errors import InputError
from sitecluster.files import replacing, version_of
from sitecluster.model.codec import decode_site, encode_site
from sitecluster.model.templates import Match, SiteModel, Template
from sitecluster.urls.parsing import joined_site, site_of_host, split_url

FORMAT = "sitecluster-model"
VERSION = 1

# A URL whose path is already spelled as split_url would spell it.
_PLAIN_URL = re.compile(r"https?://([^/?#]*)([A-Za-z0-9_./:,=@~()!+-]*)(?:\?[^#]*)?(?:#(?![!/])|\Z)").match


class Model:
    """The templates and patterns of one or more sites. Get one from `cluster` or `Model.load`."""

    def __init__(self, sites: Iterable[SiteModel] = (), joins: Sequence[str] = ()) -> None:
        self._sites = {site.site: site for site in sorted(sites, key=lambda site: site.site)}
        self._joins = tuple(joins)
        self._by_host: dict[str, SiteModel] = {}

    def __repr__(self) -> str:
        return f"<Model of {len(self._sites)} site(s), {len(self.templates)} templates>"

    @property
    def templates(self) -> list[Template]:
        """Every template, site by site, the largest first."""
        return [template for site in self._sites.values() for template in site.templates]

    def classify(self, url: str) -> Match | None:
        """The template of a URL, told without fetching it, or None if the model does not know."""
        if plain := _PLAIN_URL(url):
            host, path = plain.groups()
            site = self._by_host.get(host) or self._site_for_host(host)
            if site is None:
                return None
            index = site.matcher.first_of_path(path.removesuffix("/"), url)
            return None if index is None else site.ordered_patterns[index][1]
        parts = split_url(url.strip())
        site = site_model(self, parts.site)
        return site.match(parts) if site else None

    def _site_for_host(self, host: str) -> SiteModel | None:
        site = site_model(self, site_of_host(host))
        if site and len(self._by_host) < 10_000:
            self._by_host[host] = site
        return site

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. The file is replaced whole or not at all."""
        with replacing(path) as file:
            file.write(model_json(self).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Read a saved model. Raises ValueError, naming the cause, if the file is not one."""
        try:
            document = json.loads(Path(path).read_bytes())
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not a model, or is damaged: it is not whole JSON") from error
        try:
            version_of(document, FORMAT, VERSION)
        except InputError as error:
            raise InputError(f"cannot use the model {path}: {error}") from None
        try:
            joins, sites = msgspec.convert(
                (document["joins"], document["sites"]), tuple[list[str], list[Any]]
            )
            return cls(map(decode_site, sites), joins)
        except (ValueError, LookupError) as error:
            raise InputError(f"the model {path} is damaged: {error}") from error


def site_models(model: Model) -> dict[str, SiteModel]:
    return model._sites


def site_model(model: Model, site: str) -> SiteModel | None:
    """The part of a model that speaks for a site. Bare paths and a lone site stand in for each other."""
    sites = model._sites
    found = sites.get(joined_site(site, model._joins))
    if found is None and len(sites) == 1 and (not site or "" in sites):
        return next(iter(sites.values()))
    return found


def model_json(model: Model) -> str:
    sites = [encode_site(site) for site in model._sites.values()]
    return (
        json.dumps({"format": FORMAT, "version": VERSION, "joins": model._joins, "sites": sites}, indent=1)
        + "\n"
    )

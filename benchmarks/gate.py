"""The links of the recorded sites that the gate refuses: python -m benchmarks.gate CORPUS"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from urllib.parse import unquote

from benchmarks.corpus import Site, labelled_sites, print_table
from sitecluster.pages.acting import PageLinks, label_of
from sitecluster.pages.html import parse_html
from sitecluster.pages.links import anchors_in
from sitecluster.urls.parsing import site_of


def refused_links(site: Site) -> tuple[int, dict[bool, dict[str, str]]]:
    """How many links a site has and, without a login and with one, those that any page shows to act."""
    seen, refused = set(), {False: {}, True: {}}
    for url, html in site.pages():
        root = parse_html(html)
        page = PageLinks(root, url)
        for anchor, link in anchors_in(root, url):
            if site_of(link) == site_of(url) and (link, label := label_of(anchor)) not in seen:
                seen.add((link, label))
                for is_logged_in, links in refused.items():
                    if page.why_it_acts(link, is_logged_in):
                        links[link] = label
    return len({link for link, _ in seen}), refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sites", nargs="*")
    parser.add_argument("--list", action="store_true", help="show each refused link")
    args = parser.parse_args()
    sites = [site for kind in ("sites", "mirrors") for site in labelled_sites(args.corpus, kind, args.sites)]
    rows = []
    with ProcessPoolExecutor(2) as pool:
        for site, (count, refused) in zip(sites, pool.map(refused_links, sites), strict=True):
            entities = set(map(unquote, site.entities))
            lost = sum(unquote(link) in entities for link in refused[True])
            rows.append([site.name, *map(str, (count, len(refused[False]), len(refused[True]), lost))])
            for link, label in refused[True].items() if args.list else ():
                print(site.name, "always" if link in refused[False] else "logged in", link, repr(label))
    print_table("Refused links", ["site", "links", "refused", "with a login", "of those, entities"], rows)


if __name__ == "__main__":
    main()

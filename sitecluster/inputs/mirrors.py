"""A site saved as a folder of files, as wget and HTTrack do: the URL of each file."""

import re
from pathlib import Path
from urllib.parse import quote, urlsplit

from sitecluster.urls.forms import without_index_file
from sitecluster.urls.parsing import site_of_host

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
# HTTrack renames a URL with a query beyond recognition, and notes the real one in the page.
_MIRRORED_FROM = re.compile(rb"<!-- Mirrored from (\S+) by HTTrack")


def site_folder(root: Path, base_url: str) -> tuple[Path, str]:
    """The folder that holds the site's files, and its URL. These tools put them in one named after the host."""
    parts = urlsplit(base_url)
    for folder in sorted(root.iterdir()):
        if folder.is_dir() and site_of_host(re.sub(r"[_+](?=\d+$)", ":", folder.name)) == site_of_host(
            parts.netloc
        ):
            return folder, f"{parts.scheme}://{parts.netloc}"
    return root, base_url


def page_url(path: Path, root: Path, base_url: str, head: bytes) -> str:
    if found := _MIRRORED_FROM.search(head):
        host, _, rest = found[1].decode(errors="replace").split("://")[-1].partition("/")
        if site_of_host(host) == site_of_host((base := urlsplit(base_url)).netloc):
            return f"{base.scheme}://{base.netloc}/{rest}"
    relative = path.relative_to(root).as_posix()
    for ending in _COMPRESSED:
        relative = relative.removesuffix(ending)
    # wget adds .html to a name that ends in a query.
    relative = without_index_file(relative.removesuffix(".html") if "?" in relative else relative)
    return base_url.rstrip("/") + "/" + quote(relative, safe="/?&=%:@+,;!$'()*~", errors="surrogateescape")

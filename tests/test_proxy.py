"""A crawl through the proxy that the environment names. Nothing listens at the site's own address."""

from dataclasses import replace

import pytest

import sitecluster
from sitecluster.demo.server import Answer
from tests.conftest import ENVIRONMENT, QUICK
from tests.sites import catalogue

SITE = "http://127.0.0.1:8"


@pytest.mark.parametrize("in_browser", [False, True])
def test_every_request_takes_the_proxy(serve, cli, tmp_path, request, in_browser):
    if in_browser:
        request.getfixturevalue("chromium")
    site = catalogue(10)

    def proxy(asked):
        if asked.headers.get("proxy-authorization") != "Basic YWRhOnMzY3JldC13b3Jk":
            return Answer("", 407, {"Proxy-Authenticate": 'Basic realm="proxy"'})
        return site(replace(asked, target=asked.target.removeprefix(SITE)))

    address = serve(proxy).url.replace("//", "//ada:s3cret-word@")
    environment = {name: value for name, value in ENVIRONMENT.items() if not name.lower().endswith("_proxy")}
    options = ["--target", SITE + "/p/1", "--records", "-o", "run", *["--browser-always"] * in_browser]
    cli("crawl", SITE, *options, *QUICK, env=environment | {"http_proxy": address})
    assert len(sitecluster.Run.open(tmp_path / "run").records()) == 10
    assert not [path for path in (tmp_path / "run").iterdir() if b"s3cret-word" in path.read_bytes()]

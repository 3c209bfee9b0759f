"""What a refresh makes of an entity that has left every list while its page still answers."""

import json

import pytest

from tests.boards import job, labelled
from tests.simulator.run import daily_run
from tests.sites import links, page, routed

HOME = "http://jobs.test/"


def board(addresses, notice=""):
    def job_page(number, rest):
        return labelled(number).replace("<main>", notice * (number == 7 and not rest) + "<main>")

    home = page(links((address, job(n)["title"]) for n, address in addresses.items()))
    return routed({"/": home, r"/job/(\d+)(\?from=new)?": job_page})


@pytest.mark.parametrize(("address", "changes"), [(None, ["removed"]), ("/job/7?from=new", [])])
def test_it_is_removed_if_its_page_says_otherwise_unless_it_is_listed_elsewhere(tmp_path, address, changes):
    addresses = {n: f"/job/{n}" for n in range(30)}
    settings = {"targets": [HOME + "job/3"], "refresh": True, "records": True}
    daily_run(board(addresses), HOME, tmp_path, settings)
    today = {n: url for n, url in (addresses | {7: address}).items() if url}
    daily_run(
        board(today, "<p class='notice'>Nobody can apply here any longer.</p>"), HOME, tmp_path, settings
    )
    found = [json.loads(line)["change"] for line in (tmp_path / "changes.jsonl").read_text().splitlines()]
    assert (found, len((tmp_path / "records.jsonl").read_text().splitlines())) == (changes, len(today))

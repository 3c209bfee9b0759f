"""With a login, only links with evidence that they lead to content are followed, whatever their words."""

import pytest

from sitecluster.store.sqlite import IN_MEMORY, SqliteStore
from tests.desks import Desk
from tests.simulator.run import Simulation
from tests.sites import links, page, prose

HOME = "http://desk.example"
PEOPLE = "".join(f'<a href="/geef?ticket={{id}}&aan={n}">Persoon {chr(97 + n)}</a>' for n in range(12))
BUTTONS = {
    "a flag on the page's URL": {"on_tickets": '<a href="?pak" title="Pak op"><i></i></a>'},
    "a toolbar": {
        "on_tickets": '<a href="{url}/pak">Pak</a><a href="{url}/sluit">Sluit</a><a href="{url}/wek">Wek</a>'
    },
    "one in each row": {"in_rows": '<a href="/pak/{id}">Pak</a>'},
    "a star": {"in_rows": '<a href="/lijst?ster={id}">☆</a>'},
    "one that names its id": {"in_rows": '<a href="/pak/{id}">Pak {id}</a>'},
    "one that names its title": {"in_rows": '<a href="/pak/{id}">Pak <span hidden>{title}</span></a>'},
    "icons that every page has": {"on_tickets": '<a href="/alleen-prive" title="Alleen privé"><i></i></a>'},
    "a counter": {"in_rows": '<a href="/duim/{id}">▲ {votes}</a>'},
    "a rating": {"on_tickets": "".join(f'<a href="?cijfer={n}">{n}</a>' for n in range(1, 6))},
    "a choice of people": {"on_tickets": PEOPLE},
    "a rare one": {"on_one_ticket": '<a href="{url}/wek">Wek</a>'},
    "a rare one with its own id": {"on_one_ticket": '<a href="/wek?zaak=9001">Wek</a>'},
    "under slugs": {
        "ticket": "/t/{slug}",
        "in_rows": '<a href="{url}/pak">Pak</a>',
        "on_tickets": '<a href="{url}/sluit">Sluit</a><a href="/wek/{slug}">Wek</a>',
        "on_one_ticket": '<a href="{url}/heropen">Heropen</a>',
    },
    "by one script": {
        "ticket": "/i.php?doe=toon&nr={id}",
        "in_rows": '<a href="/i.php?doe=pak&nr={id}">Pak</a>',
    },
    "beside bare numbers": {"row": '<a href="{url}">#{id}</a>', "in_rows": '<a href="/pak/{id}">Pak</a>'},
    "with a pager by offset": {
        "in_rows": '<a href="{url}?pak">Pak</a>',
        "pager": '<a href="?vanaf={offset}">→→</a>',
    },
}


def crawl(desk, has_target=True, seed=0, **settings):
    settings = (
        {"targets": [HOME + next(iter(desk.tickets))]} | settings
        if has_target
        else {"mode": "guard"} | settings
    )
    options = {name: settings.pop(name) for name in ("store", "limit") if name in settings}
    simulation = Simulation(desk, HOME + "/", settings, is_logged_in=True, seed=seed, **options)
    coverage = simulation.run().account()
    return {url.removeprefix(HOME) for url in simulation.requests} & desk.tickets.keys(), coverage


@pytest.mark.parametrize("has_target", [True, False])
@pytest.mark.parametrize("name", BUTTONS)
def test_no_button_is_pressed_and_no_ticket_is_lost(name, has_target):
    desk = Desk(**BUTTONS[name])
    tickets, coverage = crawl(desk, has_target, seed=len(name))
    assert (desk.acted, len(tickets), coverage.doubts, coverage.status) == ([], 36, [], "pruned")


def test_the_rule_that_the_account_gives_follows_just_that_kind():
    buttons = {"on_tickets": '<a href="{url}/pak">Pak</a><a href="?sluit">Sluit</a>'}
    _, coverage = crawl(Desk(**buttons))
    assert [(kind.keep, kind.count, kind.text) for kind in coverage.controls] == [
        ("/t/{int}/pak", 36, "pak"),
        ("/t/{int}?sluit", 36, "sluit"),
    ]
    assert '36 like /t/{int}/pak ("pak")' in coverage.sentence
    crawl(desk := Desk(**buttons), keep=[coverage.controls[1].keep])
    assert set(desk.acted) == {f"{url}?sluit" for url in desk.tickets}


@pytest.mark.parametrize("ticket", ["/t/{id}/change/", "/t/{slug}/change/"])
def test_a_link_of_the_targets_form_needs_no_text_of_its_own(ticket):
    row = '{title} <a href="{url}">Toon</a>'
    assert len(crawl(Desk(ticket, row))[0]) == 36


def test_rows_that_have_only_a_control_are_a_doubt():
    tickets, coverage = crawl(Desk(row='{title} <a href="{url}">Toon</a>'), has_target=False)
    assert not tickets
    assert "--keep '/t/{int}'" in coverage.doubts[0]


def test_a_left_link_that_may_be_a_pager_is_a_doubt():
    tickets, coverage = crawl(Desk(pager='<a href="?na=k3Jd92ms{next}">Meer</a>'))
    assert len(tickets) == 12
    assert "may lead to the rest of a list" in coverage.doubts[0]


def test_a_wide_target_pattern_does_not_take_in_its_buttons():
    desk = Desk(**BUTTONS["a toolbar"] | {"in_rows": '<a href="{url}?pak">Pak</a>'})
    assert (len(crawl(desk, targets=["/t/**"])[0]), desk.acted) == (36, [])


@pytest.mark.parametrize(
    "settings", [{"dry_run": True}, {"recall": 0.99}, {"mode": "observe", "targets": []}]
)
def test_no_option_lets_a_button_through(settings):
    desk = Desk(**BUTTONS["a toolbar"])
    assert (len(crawl(desk, **settings)[0]), desk.acted) == (36, [])


def test_a_resumed_crawl_knows_what_the_first_run_saw():
    desk, store = Desk(**BUTTONS["a toolbar"], in_rows='<a href="/pak/{id}">Pak</a>'), SqliteStore(IN_MEMORY)
    first, _ = crawl(desk, store=store, limit=12)
    store.resumed = True
    second, _ = crawl(desk, store=store)
    assert (0 < len(first) < 36, len(first | second), desk.acted) == (True, 36, [])


def test_a_rule_for_pages_does_not_follow_their_buttons():
    desk = Desk(row='{title} <a href="{url}">Toon</a>', on_tickets='<a href="?pak">Pak</a>')
    assert (len(crawl(desk, has_target=False, keep=["/t/{int}"])[0]), desk.acted) == (36, [])


def test_no_warning_advises_to_follow_a_command():
    desk = Desk(row="{title}", in_rows='<a href="/zaak/{slug}/x">Delete</a>')
    _, coverage = crawl(desk)
    assert [kind.text for kind in coverage.controls] == ["delete"]
    assert "--keep" not in " ".join(coverage.doubts)


@pytest.mark.parametrize("start", ["/wiki.php", "/wiki.php?id=start"])
def test_the_pages_of_one_script_are_not_each_others_buttons(start):
    names = {"start": ["a", "b", "c"]} | {
        own: [f"{own}:{prose((own, n), 1)}" for n in range(6)] for own in "abc"
    }
    acted = []

    def wiki(asked):
        name = asked.params.get("id", "start")
        acted.extend(asked.params.keys() - {"id"})
        below = links((f"/wiki.php?id={own}", own) for own in names.get(name, ()))
        return page(
            f"<h1>{name}</h1><p>{prose(name)}</p>{below}<nav><a href='?id={name}&doe=slot'>Slot</a></nav>"
        )

    simulation = Simulation(wiki, HOME + start, {"mode": "guard"}, is_logged_in=True)
    simulation.run()
    assert (len({url for url in simulation.requests if ":" in url[len(HOME) :]}), acted) == (18, [])

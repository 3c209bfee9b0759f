"""The default method on the kinds of site that it must cope with, and the model that it gives."""

import json
import random

import pytest

from sitecluster import Model, cluster
from tests.sites import links, listing, note, page, product, prose

HOST = "https://x.com"


def slug(number):
    return prose(number, 3).replace(" ", "-")


def groups_of(model, *families):
    """For each family of URLs, the templates that the model gives them."""
    return [{match and match.template for match in map(model.classify, urls)} for urls in families]


def assert_apart(model, *families):
    groups = groups_of(model, *families)
    assert all(len(group) == 1 and None not in group for group in groups), groups
    assert len(set.union(*groups)) == len(families)


@pytest.mark.parametrize(
    "shapes",
    [
        ["/{owner}/{repo}/issues/{n}", "/{owner}/{repo}/pulls/{n}", "/{owner}/{repo}/wiki"],
        ["/{lang}products/{slug}", "/{lang}collections/{slug}"],
        ["/Hotel_Review-g{n}-{slug}.html", "/Flights-g{n}-{slug}.html"],
        ["/{slug}-p-{n}.html", "/{slug}-c-{n}.html"],
        ["/index.php?route=product/product&product_id={n}", "/index.php?path={n}&route=product/category"],
        ["/git?p={repo};a=commit;h={n}", "/git?a=blob;p={repo};f={slug}"],
        ["/story/{sections}2024/01/{day}/{slug}/{n}/", "/tag/{slug}/"],
        ["/wiki/{slug}", "/wiki/Talk:{slug}"],
        ["/товары/{slug}", "/%E6%96%B0%E9%97%BB/{slug}"],
    ],
)
def test_urls_alone_tell_scripts_from_data(shapes):
    def make(shape, n):
        chance = random.Random(n)
        values = {
            "n": 1000 + n * 7,
            "day": chance.randint(10, 28),
            "slug": slug(n),
            "owner": prose(n % 12, 1),
            "repo": prose(("repo", n % 36), 1),
            "lang": chance.choice(["", "de/", "fr/"]),
            "sections": "".join(
                chance.choice(["news/", "sport/", "life/"]) for _ in range(chance.randint(1, 3))
            ),
        }
        return HOST + shape.format(**values)

    model = cluster([make(shape, n) for shape in shapes for n in range(300)])
    assert_apart(model, *([make(shape, n) for n in range(300, 400)] for shape in shapes))
    assert all(len(template.patterns) <= 2 for template in model.templates)


def test_optional_blocks_free_text_and_generated_classes_do_not_split_a_template():
    def article(n):
        chance = random.Random(n)
        tags = chance.choices(["p", "h2", "pre", "blockquote", "figure", "ul"], k=chance.randint(1, 9))
        body = "".join(
            f"<{tag} class='css-{prose(chance.random(), 1)}'><b>{prose(n)}</b></{tag}>" for tag in tags
        )
        extras = [f"<aside class='{name}'><span>{name}</span></aside>" for name in ("sale", "video", "poll")]
        return product(
            n, f"<div class='text'>{body}</div>" + "".join(e for e in extras if chance.random() < 0.4)
        )

    pages = [(f"{HOST}/a/{n}", article(n)) for n in range(300)] + [
        (f"{HOST}/l/{n}", listing(range(n))) for n in range(2, 40)
    ]
    assert [template.pages for template in cluster(pages).templates] == [300, 38]


def test_one_template_under_several_patterns_and_several_under_one():
    pages = [(f"{HOST}/{part}/{slug(n)}", product(n)) for n, part in enumerate(["news", "aktuelles"] * 50)]
    walls = [
        page("<h1 class='error'>Not found</h1><p class='hint'>Try the search.</p>"),
        page("<form id='login'><input name='password'></form>"),
    ]
    pages += [(f"{HOST}/item/{n}", (note(n), note(n), *walls)[n % 4]) for n in range(120)]
    model = cluster(pages)
    assert [template.pages for template in model.templates] == [100, 60, 30, 30]
    assert [match.pattern for match in model.templates[0].patterns] == ["/{aktuelles|news}/{slug}"]
    assert model.classify(HOST + "/item/999").confidence < 0.6
    assert model.classify(HOST + "/news/another-one").confidence > 0.9


def test_a_rare_template_is_found_among_many_urls_or_pages():
    urls = [f"{HOST}/p/{n}" for n in range(100_000)] + [f"{HOST}/brand/{slug(n)}" for n in range(20)]
    assert [template.urls for template in cluster(urls).templates] == [100_000, 20]
    pages = [(f"{HOST}/p/{n}", note(n) if n % 2000 == 7 else product(1)) for n in range(12_000)]
    assert [template.pages for template in cluster(pages).templates] == [11_994, 6]


@pytest.mark.parametrize(("size", "expected"), [(1, [1]), (5, [3, 1, 1]), (30, [28, 1, 1])])
def test_tiny_sites(size, expected):
    pages = [("/", page(links(["/p/1"]))), ("/about", note(0)), *((f"/p/{n}", product(n)) for n in range(28))]
    assert [template.pages for template in cluster(pages[:size]).templates] == expected


def test_error_pages_redirects_and_files_become_no_template():
    records = [{"url": f"{HOST}/p/{n}", "html": product(n)} for n in range(9)]
    records += [
        {"url": HOST + "/gone", "html": note(1), "status": 404},
        {"url": HOST + "/a.pdf", "type": "application/pdf"},
    ]
    assert [template.urls for template in cluster(records).templates] == [9]


def test_subdomains_are_sites_of_their_own_unless_joined():
    urls = [f"https://{name}.blog.example/post/{n}" for name in ("ann", "bo") for n in range(20)]
    assert [template.site for template in cluster(urls).templates] == ["ann.blog.example", "bo.blog.example"]
    assert cluster(urls).classify("https://cy.blog.example/post/1") is None
    assert cluster(urls, join_sites=["*.blog.example"]).classify("https://cy.blog.example/post/1")


def test_the_same_input_in_any_order_gives_the_same_file_which_loads_whole(tmp_path):
    pages = [(f"{HOST}/{'pn'[n % 2]}/{n}", (product, note)[n % 2](n)) for n in range(80)]
    cluster(pages).save(tmp_path / "a.json")
    cluster(reversed(pages)).save(tmp_path / "b.json")
    Model.load(tmp_path / "a.json").save(tmp_path / "c.json")
    assert len({(tmp_path / f"{name}.json").read_bytes() for name in "abc"}) == 1
    assert Model.load(tmp_path / "a.json").classify(HOST + "/never/seen/here") is None


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer"),
        (lambda text: text.replace('"pages": 0', '"pages": "x"'), "damaged"),
        (lambda text: text.replace('"/p/{int}"', json.dumps("/{slug}a{slug}a{slug}")), "not a pattern that"),
        (lambda text: "[]", "not a sitecluster model"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(tmp_path, damage, message):
    path = tmp_path / "model.json"
    cluster([f"/p/{n}" for n in range(9)]).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=message):
        Model.load(path)


def test_sites_are_clustered_on_a_dask_cluster():
    from distributed import Client

    pages = [(f"https://site{site}.example/p/{n}", product(n)) for site in range(4) for n in range(20)]
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        model = cluster(pages, executor=client.get_executor())
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert model.templates == cluster(pages).templates
    assert sum(done.values()) >= 4


def test_routes_stay_general_when_one_value_was_crawled_much_deeper():
    verbs = ["commit", "diff", "tree", "blame", "log", "plain", "stats", "patch"]
    files = [
        f"src/{folder}/{name}.c" for folder in ("core", "util", "net") for name in ("main", "read", "send")
    ]
    urls = [f"https://x.com/{repo}/{verb}/" for repo in ("alpha", "beta", "gamma") for verb in verbs]
    urls += [f"https://x.com/alpha/{verb}/{file}" for verb in verbs for file in files]
    model = cluster(urls)
    assert len({model.classify(f"https://x.com/delta/{verb}/").template for verb in verbs}) == len(verbs)


def test_a_product_with_many_reviews_gets_no_pattern_of_its_own():
    products = [f"https://x.com/item/thing-{'abcdefghij'[n % 10] * 3}-part_{n}" for n in range(40)]
    reviews = [f"{url}/reviews/{n}" for n, url in enumerate(products)]
    reviews += [f"{products[0]}/reviews/{n}" for n in range(100, 130)]
    model = cluster(products + reviews)
    assert len(model.templates) == 2


MARKUP = ["<table><tr><td>{}</td></tr></table>", "<pre><code>{}</code></pre>", "<ul><li><em>{}</em></li></ul>",
          "<blockquote><p>{}</p></blockquote>", "<dl><dt>{}</dt></dl>", "<h3>{}</h3>", "<ol><li><b>{}</b></li></ol>"]  # fmt: skip


def wiki_page(number):
    chance = random.Random(number)
    written = "".join(
        kind.format(prose((number, kind))) for kind in chance.sample(MARKUP, chance.randint(1, 4))
    )
    return page(
        f'<div class="tools"><a href="/edit">Edit</a></div><div class="page"><h1>{slug(number)}</h1>{written}</div>'
    )


@pytest.mark.parametrize("count", [20, 150])
def test_what_authors_write_does_not_split_a_template(count):
    articles = [(f"{HOST}/doc/{slug(n)}", wiki_page(n)) for n in range(count)]
    lists = [(f"{HOST}/tag/{slug(n)}", listing(range(n, n + 9))) for n in range(count // 4)]
    assert_apart(cluster(articles + lists), *([url for url, _ in family] for family in (articles, lists)))


def test_a_parameter_that_names_the_page_type_splits_one_script():
    families = [
        [f"{HOST}/wiki.php?id={slug(n)}{action}" for n in range(200)]
        for action in ("", "&do=edit", "&do=revisions")
    ]
    assert_apart(cluster([url for family in families for url in family]), *families)


def test_templates_get_names_that_work_as_ids_and_real_tags_tell_them_apart(cli, tmp_path):
    pages = [(f"{HOST}/product/{slug(n)}", product(n)) for n in range(40)]
    pages += [(f"{HOST}/category/{slug(n)}", listing(range(n, n + 9))) for n in range(20)]
    (tmp_path / "pages.jsonl").write_text("".join(json.dumps({"url": u, "html": h}) + "\n" for u, h in pages))
    cli("cluster", "pages.jsonl", "-o", "model.json")
    assert [template.name for template in Model.load(tmp_path / "model.json").templates] == [
        "product",
        "category",
    ]
    assert "product" in cli("explain", "model.json", f"{HOST}/product/new-one-here").stdout
    cli("extract", "pages.jsonl", "--template", "product", "-o", "records.jsonl")
    assert len((tmp_path / "records.jsonl").read_text().splitlines()) == 40
    cli("report", "model.json", "-o", "report.html")
    assert "article.product" in (tmp_path / "report.html").read_text()


def test_a_plain_page_does_not_join_a_template_whose_body_it_lacks():
    products = [(f"{HOST}/p/{n}", product(n, links(["/a"]))) for n in range(60)]
    notes = [(f"{HOST}/note/{n}", note(n)) for n in range(240)]
    model = cluster([(HOST + "/", page(links(["/a", "/b"]))), *products, *notes])
    assert_apart(model, [HOST + "/"], [HOST + "/p/1"], [HOST + "/note/1"])

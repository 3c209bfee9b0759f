"""Columns by name: names, a schema, a language model, the checks, and a wrapper that a person mends."""

import json
import re

import pytest

import sitecluster
from sitecluster.demo.server import Answer
from sitecluster.errors import InputError
from sitecluster.records.asking.matching import likeness
from sitecluster.records.asking.schema import read_wishes
from tests.boards import PLACES, Model, completion, job, labelled, marked, pages_of
from tests.sites import page, prose

ANY_PLACE = "|".join(PLACES)


def table(design, **options):
    records = sitecluster.extract(pages_of(design), **options)
    return sorted(records, key=lambda record: int(record["url"].rpartition("/")[2]))


def values(records, *names):
    return [{name: record[name] for name in names} for record in records]


JOBS = [job(n) for n in range(20)]


def test_records_hold_just_the_names_in_their_order():
    records = table(labelled, fields="location, Title,company")
    assert list(records[0]) == ["url", "template", "location", "Title", "company"]
    assert [list(record.values())[2:] for record in records] == [
        [j["location"], j["title"], j["company"]] for j in JOBS
    ]


def test_a_name_without_evidence_is_null_and_its_suggested_id_fills_it(caplog):
    records = table(marked, fields=["title", "company", "location"])
    assert values(records, "title", "company", "location") == [j | {"location": None} for j in JOBS]
    (note,) = (message for message in caplog.messages if "'location'" in message)
    assert 1 <= len(re.findall(r"c\d{5}", note)) <= 3
    column = re.search(rf'(c\d+) \(\w+: "(?:{ANY_PLACE})"', note)[1]
    assert values(table(marked, fields=f"title,company,location={column}"), *JOBS[0]) == JOBS


def test_each_site_takes_its_own_column_or_else_goes_by_the_name(caplog):
    table(marked, fields="title,company,location")
    column = re.search(rf'(c\d+) \(\w+: "(?:{ANY_PLACE})"', caplog.text)[1]
    pages = pages_of(marked) + pages_of(labelled, site="https://other.example")
    records = sitecluster.extract(pages, fields=f"title,location=c00000|{column}")
    assert sorted(r["location"] for r in records) == sorted(2 * [j["location"] for j in JOBS])


def test_a_cut_description_gives_way_to_the_whole_and_a_file_is_known_by_its_type():
    def episode(n):
        head = f'<meta name="description" content="{prose(n, 40)[:100]}…">'
        body = f'<h1>{prose(-n, 3)}</h1><p class="lead">{prose(n, 40)}</p><a href="/get/{n}.mp3">Listen</a>'
        return page(f"<main>{body}<p>{prose((n, 'notes'), 90)}</p></main>").replace(
            "<title>", head + "<title>"
        )

    assert values(table(episode, fields="description,audio_url"), "description", "audio_url") == [
        {"description": prose(n, 40), "audio_url": f"https://jobs.example/get/{n}.mp3"} for n in range(20)
    ]


def test_the_highlighted_words_of_a_listing_are_no_labels():
    def paper(n):
        line = f'<span><span class="na">doi</span> <span class="p">=</span> <span class="s">{{10.1/{n}}}</span></span>'
        return page(
            f"<main><h1>{prose(n, 4)}</h1><p>{prose(-n, 40)}</p><pre><code>{line}</code></pre></main>"
        )

    assert not any("=" in str(record["doi"]) for record in table(paper, fields="title,doi"))


def test_a_further_field_leaves_a_persons_edits_alone(tmp_path):
    sitecluster.extract(pages_of(labelled), fields="title,salary").wrapper.save(
        path := tmp_path / "wrapper.toml"
    )
    own = '[templates.fields.firm]\ntype = "text"\nfind = [{ css = "dd" }]\n\n[templates.fields.title]'
    text = re.sub('(fields.salary]\ntype = )".*"', r'\1"text"', path.read_text())
    path.write_text(text.replace("[templates.fields.title]", own))
    record = table(labelled, fields="title,salary,location", wrapper=path)[1]
    assert (record["salary"], record["firm"], record["location"]) == ("30500", *list(job(1).values())[1:])


def test_a_page_keeps_its_record_where_no_field_is_found():
    assert (
        values(table(labelled, fields="isbn,weight"), "isbn", "weight")
        == [{"isbn": None, "weight": None}] * 20
    )


def test_two_columns_that_fit_a_name_alike_leave_it_null():
    records = table(lambda n: labelled(n, ("Home team", "Away team")), fields="team,away_team")
    assert values(records, "team", "away_team") == [{"team": None, "away_team": j["location"]} for j in JOBS]


@pytest.mark.parametrize(
    ("name", "clue", "is_clear"),
    [
        ("company_name", "Company", True),
        ("Categories", "category", True),
        ("datePosted", "date_posted", True),
        ("licence", "licensing", True),
        ("durée", "DUREE", True),
        ("start_date", "date", False),
        ("editor", "edition", False),
        ("price", "prize", False),
    ],
)
def test_which_words_mean_a_field(name, clue, is_clear):
    assert (likeness(name, clue) > 0.7) == is_clear


def test_the_title_is_the_longer_of_two_things_that_a_heading_names():
    def design(n):
        title, company = JOBS[n]["title"], prose(n, 1).title()
        return page(f"<h1>{company}</h1><h2>{title}</h2><p>{prose(n, 60)}</p>", f"{company} - {title}")

    assert values(table(design, fields="title"), "title") == values(JOBS, "title")


def test_a_links_folder_and_the_order_of_two_times_name_their_columns():
    def design(n):
        times = f"<p><i>{10 + n % 5}:{10 + n}</i></p><p><u>{16 + n % 3}:{30 + n}</u></p>"
        return page(f'<h1>{JOBS[n]["title"]}</h1><div><a href="/speaker/{n}">{prose(n, 2)}</a></div>{times}')

    record = table(design, fields="speaker,end_time,start_time")[3]
    assert (record["speaker"], record["start_time"], record["end_time"]) == (prose(3, 2), "13:13", "16:33")


def test_an_example_on_one_site_finds_the_field_on_another():
    pages = pages_of(lambda n: labelled(n, ("Firma", "Ort"))) + pages_of(marked, site="https://other.example")
    examples = [{"url": url, "where": job(n)["location"]} for n, (url, _) in enumerate(pages[:4])]
    records = sitecluster.extract(pages, examples, fields="title,where")
    assert len(records) == 40
    assert all(
        record["where"] == job(int(record["url"].rpartition("/")[2]))["location"] for record in records
    )


def test_rows_that_agree_in_the_fields_stay_several():
    def listing(at):
        rows = "".join(f"<tr><td>{j['title']}</td><td>{j['location']}</td><td>{at}</td></tr>" for j in JOBS)
        return page(f"<h1>Jobs</h1><table><tr><th>Job</th><th>Location</th><th>Week</th></tr>{rows}</table>")

    records = sitecluster.extract(
        [(f"https://jobs.example/all?page={at}", listing(at)) for at in range(3)], fields="location"
    )
    assert sorted(record["location"] for record in records) == sorted(PLACES * 15)
    assert list(records[0]) == ["url", "template", "page", "location"]


SCHEMA = {
    "type": "array",
    "items": {"$ref": "#/$defs/Job"},
    "$defs": {
        "Job": {
            "required": ["pay"],
            "properties": {
                "employer": {"type": "string", "description": "The company that offers the job"},
                "pay": {"anyOf": [{"type": "null"}, {"type": "integer"}], "description": "The salary"},
                "salary": {"type": ["string", "null"]},
                "cities": {"type": "array", "items": {"enum": PLACES}},
            },
        }
    },
}


def test_a_schema_gives_descriptions_types_and_required_fields(tmp_path, caplog):
    (path := tmp_path / "job.json").write_text(json.dumps(SCHEMA), encoding="utf-8-sig")
    schema = json.loads(json.dumps(SCHEMA))
    del schema["$defs"]["Job"]["properties"]["salary"]
    expected = {"employer": JOBS[1]["company"], "pay": 30_500, "cities": [JOBS[1]["location"]]}
    assert values(table(labelled, fields=schema), *expected)[1] == expected
    assert any("4 of the records lack the required field 'pay'" in message for message in caplog.messages)
    assert table(labelled, fields=path)[1]["salary"] == "30500"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("title,title", "named twice"),
        ("template", "has 'template' already"),
        ("room=", "neither NAME nor"),
        (" , ", "names 0 fields"),
        (",".join(f"f{n}" for n in range(201)), "from 1 to 200"),
        ("absent.json", "cannot read the schema"),
        ('{"type": "object"}', 'no "properties"'),
        ('{"properties": {"a": {"type": "text"}}}', "the type of 'a'"),
        ('{"properties": {"a": {}}, "required": ["b"]}', "requires 'b'"),
        ('{"properties": {"a": {"$ref": "#/properties/a"}}}', "circle"),
        ('{"properties": {"a": {"$ref": "https://example.com/a"}}}', "out of the file"),
        ('{"properties":\n{', "line 2"),
    ],
)
def test_bad_fields_are_refused_with_their_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        read_wishes(spec)


@pytest.mark.parametrize(
    ("options", "cause"), [({"fields": "title=c1"}, "title=c1"), ({"key": "isbn"}, "--key isbn")]
)
def test_an_unknown_column_or_key_is_an_error(options, cause):
    with pytest.raises(InputError, match=cause):
        table(labelled, **options)


def test_a_model_is_asked_once_and_sees_no_secret(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    server = serve(model := Model(location=ANY_PLACE, company="nothing shows this"))

    def design(n):
        return marked(n).replace(
            "</section>", f'<img src="/{n}.png?access_token=q8Zr4Lw0Xn2Vb7Tk{n}"></section>'
        )

    records = table(design, fields="title,company,location", llm=server.url + "/v1", llm_model="large")
    assert values(records, *JOBS[0]) == [j | {"company": None} for j in JOBS]
    (asked,) = model.asked
    assert (asked.path, asked.headers["authorization"]) == ("/v1/chat/completions", "Bearer the-key")
    assert b"access_token=" in asked.body and b"q8Zr4" not in asked.body and len(asked.body) < 15_000


@pytest.mark.parametrize(
    "answer",
    [
        Answer("", 404),
        Answer("<h1>A gateway</h1>"),
        completion("I cannot help with that."),
        completion('{"location": "Atlantis", "company": ["c1"], "title": 7}'),
    ],
    ids=["error", "no JSON", "no choice", "no ids"],
)
def test_a_failing_model_invents_nothing_and_loses_nothing(serve, answer, caplog):
    records = table(
        marked, fields="title,company,location", llm=serve(lambda asked: answer).url, llm_model="large"
    )
    assert values(records, *JOBS[0]) == [j | {"location": None} for j in JOBS]
    assert any("the model" in message for message in caplog.messages)


@pytest.mark.parametrize(
    ("value_of", "warning"),
    [
        (lambda n: "Acme", 'is "Acme" in all 20 records'),
        (lambda n: f"Ref: {prose(n, 1)}" if n % 4 else prose(n, 1), 'holds the label "Ref:"'),
        (lambda n: f"2026-03-{n + 10}" if n % 2 else prose(n, 2), "mixes"),
    ],
)
def test_a_suspect_column_is_reported(value_of, warning, tmp_path, caplog):
    wrapper = write_wrapper(tmp_path, 'find = [{ css = "p.fact" }]')
    table(lambda n: page(f'<h1>{prose(n)}</h1><p class="fact">{value_of(n)}</p>'), wrapper=wrapper)
    assert any(f"the column 'fact' of t-1 {warning}" in message for message in caplog.messages)


def test_a_key_that_repeats_is_reported_and_loses_no_record(caplog):
    assert len(table(labelled, fields="title,company", key="company")) == 20
    assert any("11 of the records repeat the key (company)" in message for message in caplog.messages)
    caplog.clear()
    table(labelled, fields="title,company", key="title,company")
    assert not caplog.messages


def write_wrapper(folder, field):
    (path := folder / "wrapper.toml").write_text(
        'format = "sitecluster-wrapper"\nversion = 3\n[[templates]]\nid = "t-1"\ncolumns = ["fact"]\n'
        f'[templates.fields.name]\nfind = [{{ css = "h1" }}]\n\n[templates.fields.fact]\n{field}\n'
    )
    return path


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ('find = [{ css = "p > a::attr(href)" }]', ["/to/0", "/to/1"]),
        ('find = [{ css = "b::text" }]\nnull = ["-", "n/a"]', [None, "Ja"]),
        ("find = [{ css = 'p', regex = 'Size (\\d+)' }]\ntype = 'number'", [40, 41]),
        ('find = [{ css = "b" }]\ntype = "boolean"\ntrue = ["ja"]\nfalse = ["-"]', [False, True]),
        ('find = [{ css = "i.new" }]\ntype = "flag"', [False, True]),
    ],
)
def test_a_wrapper_takes_css_a_regex_booleans_and_nulls(field, expected, tmp_path):
    wrapper = sitecluster.Wrapper.load(write_wrapper(tmp_path, field))
    wrapper.save(tmp_path / "saved.toml")
    assert "css" in (tmp_path / "saved.toml").read_text().partition("[[templates]]")[2]
    htmls = (
        f'<h1>A</h1><p><a href="/to/{n}">Size {40 + n}</a></p><b>{"Ja" if n else "-"}</b>{"<i class=new></i>" * n}'
        for n in range(2)
    )
    read = sitecluster.Wrapper.load(tmp_path / "saved.toml").extract
    assert [read("https://a.example/", html)[0]["fact"] for html in htmls] == expected


@pytest.mark.parametrize(
    "field",
    [
        'find = [{ css = "p[" }]',
        "find = [{ css = 'p', regex = '(' }]",
        'find = [{ css = "p" }]\ntype = "bool"',
        "find = [{ css = }]",
    ],
)
def test_a_fault_in_a_wrapper_names_the_field_and_the_line(field, tmp_path):
    with pytest.raises(InputError, match=r"line (9|10)\b") as fault:
        sitecluster.Wrapper.load(write_wrapper(tmp_path, field))
    assert "'fact'" in str(fault.value)


def test_a_dash_among_numbers_is_null():
    records = table(lambda n: labelled(n).replace("<dd>30500</dd>", "<dd>–</dd>"), fields="salary")
    assert [record["salary"] for record in records[1:3]] == [None, 31_000]

"""The readers of amounts, numbers, dates and availability."""

import random
from datetime import date, timedelta

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

from sitecluster.page.money import as_price, currency_of, digits_of
from sitecluster.page.numbers import as_number, mark_of_column
from sitecluster.records.values.columns import type_of
from sitecluster.records.values.dates import as_date, order_of_column, spellings_of
from sitecluster.records.values.stock import in_stock

LOCALES = {
    "en_US": "USD", "en_GB": "GBP", "en_IN": "INR", "de_DE": "EUR", "de_CH": "CHF", "fr_FR": "EUR", "es_ES": "EUR",
    "it_IT": "EUR", "pt_BR": "BRL", "nl_NL": "EUR", "pl_PL": "PLN", "ru_RU": "RUB", "sv_SE": "SEK", "tr_TR": "TRY",
    "cs_CZ": "CZK", "id_ID": "IDR",
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("$91.95", 91.95, "$"),
        ("Rp 125.000", 125_000, "IDR"),
        ("1.299 €", 1299, "EUR"),
        ("1 299,50 zł", 1299.5, "PLN"),
        ("CHF 1'299.–", 1299, "CHF"),
        ("₹1,23,456", 123_456, "INR"),
        ("12€99", 12.99, "EUR"),
        ("$1.2M", 1_200_000, "$"),
        ("£450k", 450_000, "GBP"),
        ("3万円", 30_000, "JPY"),
        ("KWD 1.250", 1.25, "KWD"),
        ("$20 CAD", 20, "CAD"),
        ("-$5.00", -5, "$"),
        ("Free", 0, ""),
        ("Price on request", None, ""),
        ("9 x 13 x 41 cm", None, ""),
    ],
)
def test_an_amount_is_read_as_a_visitor_would(text, amount, currency):
    assert (as_price(text), currency_of(text)) == (amount, currency)


@pytest.mark.parametrize(("declared", "currency"), [("CAD", "CAD"), ("EUR", "$"), ("", "$")])
def test_a_shared_sign_takes_a_declared_code_that_may_have_it(declared, currency):
    assert currency_of("$5", declared) == currency


@pytest.mark.parametrize(
    ("column", "numbers"),
    [
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1,234", "1,234,567"], [1234, 1_234_567]),
        (["0,125", "1,250"], [0.125, 1.25]),
    ],
)
def test_a_column_decides_its_decimal_mark(column, numbers):
    assert [as_number(text, mark_of_column(column)) for text in column] == numbers


@pytest.mark.parametrize(
    ("column", "locale", "days"),
    [
        (["03/04/2026", "25/04/2026"], "en-US", ["2026-04-03", "2026-04-25"]),
        (["03/04/2026", "04/25/2026"], "de", ["2026-03-04", "2026-04-25"]),
        (["03/04/2026"], "en-GB", ["2026-04-03"]),
        (["03/04/2026"], "en", [None]),
        (["3. März 2024", "2024年3月4日"], "de", ["2024-03-03", "2024-03-04"]),
        (["2026-03-13T10:00:00+01:00"], "en", ["2026-03-13T10:00:00+01:00"]),
        (["9 x 13 x 41 cm", "2026-03-13 25:99", "May 2024", "31/02/2026"], "en", [None] * 4),
    ],
)
def test_a_column_decides_its_order_of_day_and_month(column, locale, days):
    assert [as_date(text, order_of_column(column, locale), locale) for text in column] == days


@pytest.mark.parametrize("text", ["13/03/2026", "13.03.2026", "3/13/26", "46094"])
def test_a_spreadsheets_spelling_of_a_day_is_known(text):
    assert "2026-03-13" in spellings_of(text)


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("In stock", True),
        ("Only 3 left", True),
        ("Not in stock", False),
        ("0 in stock", False),
        ("Nicht lieferbar", False),
        ("Back in stock soon", False),
        ("Pre-order", None),
        ("Available in blue", None),
    ],
)
def test_availability_is_true_false_or_open(words, answer):
    assert in_stock(words) is answer


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("postcode", ["10115", "80331"], "text"),
        ("area", ["01234", "5678"], "text"),
        ("release", ["1.2.10", "1.3.11"], "text"),
        ("rooms", ["3", "4,5"], "number"),
        ("rent", ["$900", "$950", "$980", "$990", "on request"], "price"),
    ],
)
def test_codes_stay_text(name, values, kind):
    assert type_of(name, values, "en") == kind


@pytest.mark.parametrize("locale", LOCALES)
def test_values_survive_a_round_trip_through_a_locale(locale):
    chance = random.Random(locale)
    amounts = [chance.randrange(10 ** chance.randrange(2, 9)) / 100 for _ in range(40)]
    prices = [format_currency(own, LOCALES[locale], locale=locale, currency_digits=False) for own in amounts]
    assert [as_price(text, mark_of_column(map(digits_of, prices))) for text in prices] == amounts
    numbers = [format_decimal(own, locale=locale) for own in amounts]
    assert [as_number(text, mark_of_column(numbers)) for text in numbers] == amounts
    days = [date(2001, 1, 1) + timedelta(chance.randrange(9000)) for _ in range(12)]
    for style in ("short", "long"):
        texts = [format_date(day, style, locale=locale) for day in days]
        assert [as_date(text, order_of_column(texts, locale), locale) for text in texts] == list(
            map(str, days)
        )


@pytest.mark.parametrize(("locale", "offset"), [("en-IN", "+05:30"), ("en-IE", "+01:00")])
def test_a_zones_abbreviation_is_that_of_the_pages_country(locale, offset):
    assert as_date("13 March 2026 17:00 IST", "", locale) == "2026-03-13T17:00:00" + offset


def test_a_locale_may_put_the_year_first():
    assert as_date("26/03/04", order_of_column(["26/03/04"], "ja"), "ja") == "2026-03-04"

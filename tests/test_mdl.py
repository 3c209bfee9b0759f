"""The first paper: its examples, its theorems, and the fast savings against the objective itself."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecluster import cluster
from sitecluster.learn.matrix import sum_by_label, term_matrix
from sitecluster.learn.structure.mdl import Costs, Step, split
from sitecluster.page.html import parse_html
from sitecluster.page.terms import paper_content_terms, term_ids
from sitecluster.urls.parsing import split_url
from sitecluster.urls.tokens import paper_url_terms

small_sites = st.lists(st.sets(st.sampled_from("abcdef"), min_size=1), min_size=2, max_size=7)
alphas, costs = st.sampled_from([0.5, 1, 2, 5]), st.sampled_from([0, 1, 3])


def matrix_of(pages):
    return term_matrix([term_ids(page) for page in pages])[0]


def description_length(matrix, labels, alpha, cost):
    """Equation 2, in bits."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(labels)
    counts = sum_by_label(matrix, labels)
    in_scripts = counts[counts == sizes[:, None]].sum(dtype=np.float64)
    entropy = (sizes * np.log2(len(labels) / sizes)).sum()
    return float(cost * len(sizes) + entropy + alpha * (matrix.sum() - in_scripts))


def bits(matrix, labels, costs):
    return description_length(matrix, np.array(labels), costs.alpha, costs.cost)


def partitions(size):
    if size == 0:
        yield []
        return
    for rest in partitions(size - 1):
        for label in range(max(rest, default=-1) + 2):
            yield [*rest, label]


def test_terms_are_the_papers():
    terms = paper_url_terms(split_url("http://site.com/fetch.php?type=1&bid=12"))
    assert terms >= {"pos1=site.com", "pos2=fetch.php", "?type", "?bid", "?type=1", "?bid=12"}
    terms = paper_url_terms(split_url("http://x.com/Restaurants-g60878-Seattle_Washington.html"))
    assert terms >= {"pos2=Restaurants", "pos2=g60878", "pos2=Seattle", "pos2=Washington"}
    root = parse_html("<p><b>Address:</b> 1 High St</p>")
    assert paper_content_terms(root) == {"/html/body/p/b Address:", "/html/body/p 1 High St"}


def test_equation_2_on_a_case_worked_by_hand():
    # Two clusters at 3 bits, one bit of index for each of four pages, and two data terms at 2 bits.
    assert bits(matrix_of(["ax", "ay", "b", "b"]), [0, 0, 1, 1], Costs(2, 3)) == 6 + 4 + 4


def test_the_eats_and_todo_example_needs_the_script_constraint():
    cities = [("US", "West", "WA", "Seattle")] * 50 + [("US", "West", "WA", f"town{n}") for n in range(6)]
    cities += [("US", "West", f"state{n}", f"city{n}") for n in range(34)]
    cities += [("US", f"region{n}", f"province{n}", f"place{n}") for n in range(30)]
    pages = [{*city, ("eats", "todo")[n % 2], f"id{n}"} for n, city in enumerate(cities)]
    matrix = term_matrix([term_ids(page) for page in pages], min_pages=2)[0]

    def first_split(costs):
        parts = Step(matrix, np.ones(len(pages)), np.ones(matrix.shape[1]), costs).best()
        return np.flatnonzero(parts == parts[0]).tolist()

    assert first_split(Costs(2, 10)) == list(range(50))
    assert first_split(Costs(2, 10, script_constraint=True)) == list(range(0, 120, 2))


def test_three_equal_parts_need_a_k_way_split():
    matrix = matrix_of(["a", "b", "c"] * 300)
    assert len(set(split(matrix, Costs(alpha=1.7, cost=1, k_max=1)))) == 1
    assert len(set(split(matrix, Costs(alpha=1.7, cost=1)))) == 3


@given(st.lists(st.integers(1, 30), min_size=2, max_size=8))
def test_theorem_1_few_values_are_worth_splitting(sizes):
    costs = Costs(alpha=4, cost=1)
    labels = [value for value, size in enumerate(sizes) for _ in range(size)]
    matrix = matrix_of([{f"v{label}"} for label in labels])
    assert len(sizes) <= 2 ** (costs.alpha - costs.cost)
    assert bits(matrix, labels, costs) <= bits(matrix, [0] * len(labels), costs)


@pytest.mark.parametrize(("share", "pays"), [(0.4, False), (0.49, False), (0.51, True), (0.9, True)])
def test_theorem_2_the_threshold_is_one_half_at_alpha_2(share, pays):
    labels = [int(n < share * 2000) for n in range(2000)]
    matrix = matrix_of([{"t"} if label else {f"own{n}"} for n, label in enumerate(labels)])
    assert (bits(matrix, labels, Costs(2, 1)) < bits(matrix, [0] * 2000, Costs(2, 1))) == pays


@given(st.lists(st.sampled_from("aaabbcd"), min_size=2, max_size=7), alphas, costs)
def test_lemma_5_3_single_term_pages_are_clustered_optimally(pages, alpha, cost):
    matrix, costs = matrix_of(pages), Costs(alpha, cost)
    best = min(bits(matrix, labels, costs) for labels in partitions(len(pages)))
    assert bits(matrix, split(matrix, costs), costs) == pytest.approx(best)


@given(small_sites, alphas, costs)
def test_fast_savings_equal_those_of_equation_2(pages, alpha, cost):
    matrix, costs = matrix_of(pages), Costs(alpha, cost)
    whole = bits(matrix, [0] * len(pages), costs)
    step = Step(matrix, np.ones(len(pages)), np.ones(matrix.shape[1]), costs)
    for column, saving in zip(step.columns, step.two_way_savings(), strict=True):
        assert saving == pytest.approx(whole - bits(matrix, matrix[:, column], costs), abs=1e-6)
    savings, parts = step.k_way()
    for k, saving in enumerate(savings, 1):
        assert saving == pytest.approx(whole - bits(matrix, np.minimum(parts, k), costs), abs=1e-6)


def test_the_greedy_search_is_near_the_brute_force_optimum():
    chance, costs, ratios = np.random.default_rng(0), Costs(2, 1), []
    for _ in range(25):
        matrix = matrix_of([set(chance.choice(list("abcde"), 3)) for _ in range(6)])
        found = bits(matrix, split(matrix, costs), costs)
        assert found <= bits(matrix, [0] * 6, costs)
        ratios.append(found / min(bits(matrix, labels, costs) for labels in partitions(6)))
    assert min(ratios) >= 1 - 1e-9
    assert np.mean(ratios) < 1.03


@pytest.mark.parametrize(("features", "count"), [("url", 2), ("content", 3), ("both", 6)])
def test_the_papers_three_variants_split_on_what_they_see(features, count):
    pages = [(f"http://x.com/{'ab'[n % 2]}/{n}", f"<p>{'xyz'[n % 3]}</p><i>{n}</i>") for n in range(600)]
    assert len(cluster(pages, method="paper", features=features, alpha=2.5).templates) == count

"""What a crawl came to: its model with counts and roles, and the files in its folder."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from sitecluster.errors import InputError
from sitecluster.files import replacing, write_tsv
from sitecluster.model.model import Model, model_json
from sitecluster.model.templates import SiteModel, Template
from sitecluster.output.beyond_links import add_beyond_links
from sitecluster.output.learned_rules import learned_rules
from sitecluster.output.roles import give_roles
from sitecluster.output.summary import Skipped, Summary
from sitecluster.output.wanted import WantedPages
from sitecluster.page.saved import SavedPage
from sitecluster.records.accounting import Standing
from sitecluster.records.overview import Overview
from sitecluster.steering.checks.coverage import Coverage, Recorded
from sitecluster.steering.config import Config
from sitecluster.steering.engine.account import SiteAccount
from sitecluster.steering.engine.opening import MODEL_FILE
from sitecluster.steering.engine.snapshot import Snapshot
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Finding, Obstacle, Purpose, Visit
from sitecluster.steering.queue.lanes import Lane
from sitecluster.store.base import ROW_LISTS
from sitecluster.store.kept_pages import kept_pages
from sitecluster.store.scripted import RENDERING
from sitecluster.urls.parsing import split_url

REFRESH_RESULT = "refresh/result"
COVERAGE_FILE, CHANGES_FILE = "coverage.json", "changes.jsonl"
IS_RUNNING = "is running"
"""It is set while a run that makes records has not written them."""
TABLE = "table"
RECORDED = "recorded"
_HEADER = ("url", "template", "pattern")
_COVERAGE_STATS = ("found", "skipped", "audited", "missed_at_most")
_CURVE_POINTS = 400
_EXAMPLES = 3


class Results:
    """Sums up a crawl from its visits and lanes, and writes its files."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.target_pages: Counter[str] = Counter()
        """By site."""
        self._sites, self._frontier = snapshot.sites, snapshot.frontier
        self._labels = {policy.site: snapshot.labels(policy.site) for policy in self._sites}
        self._templates: dict[str, Template] = {
            template.id: replace(template, pages=0, urls=0, items=0, fields={}, links={})
            for policy in self._sites
            for template in (policy.model.templates if policy.model else ())
        }
        self._findings: dict[str, Counter[Finding]] = defaultdict(Counter)
        self._targets: Counter[str] = Counter()
        self._parked: Counter[str] = Counter()
        self._pages = 0
        self._is_redesigned = False
        curve = self._count_visits()
        skipped = self._count_waiting()
        sites = [self._site_model(policy, policy.model) for policy in self._sites if policy.model]
        model = Model(sites + self._sites.unvisited_models(), snapshot.config.joins)
        self.summary = Summary(model, snapshot.config.mode.name, curve, skipped)
        self.summary.pages = self._pages
        self.summary.is_finished = snapshot.conclusion.is_finished
        self.update_account()

    def update_account(self) -> None:
        """A refresh counts changes, and a crawl for rows counts those."""
        if table := self.snapshot.store.get_json(TABLE):
            self.summary.table = msgspec.convert(table, Overview)
        if stored := self.snapshot.store.get_json(REFRESH_RESULT):
            from sitecluster.refresh.history import runs_in

            self.summary.history = runs_in(self.snapshot.store)
            self.summary.coverage = Coverage.from_json(stored["coverage"])
            self.summary.change_counts, self.summary.changes = stored["counts"], stored["changes"]
        else:
            self.summary.coverage = self.account()
        add_beyond_links(self.summary, self.snapshot.store)

    def account(self) -> Coverage:
        store, visits = self.snapshot.store, {policy: list[Visit]() for policy in self._sites}
        targets = self.target_urls()
        for policy, visit in self.visits():
            visit.learned, visit.experiments, visit.fields = (), (), None
            visits[policy].append(visit)
            if policy.is_wanted(visit):
                targets.add(visit.url)
        with_rows = {self._sites.find(split_url(url).site) for url in self.row_lists()}
        forbidden = {url for url, reason in self._dropped().items() if "robots.txt" in reason}
        recorded = msgspec.convert(store.get_json(RECORDED), Recorded | None)
        sites = {
            policy.site: SiteAccount(self.snapshot, policy, site_visits, targets).coverage(
                forbidden, policy in with_rows, recorded
            )
            for policy, site_visits in visits.items()
        }
        # A site that only links led to, and that the gate refused, has nothing to account for.
        sites = {
            site: coverage
            for site, coverage in sites.items()
            if coverage.found or coverage.not_followed or coverage.controls or coverage.doubts
        } or sites
        if recorded and recorded.are_rows:
            self._check_counts_of_rows(sites)
        return Coverage.of_sites(
            next((site.counted for site in sites.values()), self.snapshot.config.mode.counted), sites
        )

    def row_lists(self) -> dict[str, Any]:
        """Return what is known of the examples that are lists of rows, by their URLs."""
        return self.snapshot.store.get_json(ROW_LISTS) or {}

    def _check_counts_of_rows(self, sites: dict[str, Coverage]) -> None:
        for url, listing in self.row_lists().items():
            count = listing["count"]
            coverage = sites.get(self._sites.open(split_url(url).site).site) or Coverage("rows")
            if count and count >= coverage.found:
                coverage.site_count = count
                if count > coverage.found:
                    coverage.doubts.append(
                        f"The list at {url} says that it has {count:,} entries, and {coverage.found:,} different rows "
                        "were found. Try --search, or --browser if scripts load the list."
                    )

    def template_of(self, url: str, when_fetched: str | None) -> str | None:
        """A fetched page's template in the last model."""
        parts = split_url(url)
        policy = self._sites.find(parts.site)
        if policy is None or policy.model is None:
            return None
        template = policy.wanted.current_id(self._labels[policy.site].get(url) or when_fetched)
        return match.template if template is None and (match := policy.model.match(parts)) else template

    def without_idle_parameters(self, url: str) -> str:
        """Return a URL without the parameters that were shown to change no page of its site."""
        parts = split_url(url)
        idle = (
            policy.keys.ignored_everywhere
            if parts.params and (policy := self._sites.find(parts.site))
            else ()
        )
        return parts._replace(params=tuple(pair for pair in parts.params if pair[0] not in idle)).text

    def visits(self) -> Iterator[tuple[SitePolicy, Visit]]:
        """Every visit, with its template as the last model has it."""
        for visit in self.snapshot.log:
            self._is_redesigned |= visit.purpose is Purpose.REDESIGN
            if not visit.is_recheck and (policy := self._sites.find(visit.site)):
                visit.template = self.template_of(visit.url, visit.template) if visit.is_page else None
                yield policy, visit

    def templates_of_pages(self) -> dict[str, str | None]:
        return {visit.url: visit.template for _, visit in self.visits() if visit.is_page}

    def unmasked_pages(self) -> Iterator[tuple[SavedPage, str | None]]:
        """Yield each kept page with its template. Its body must pass `snapshot.without_secrets` before it is used."""
        pages = kept_pages(self.snapshot.store)
        return ((page, self.template_of(page.url, template)) for page, template in pages)

    def kept_pages(self) -> Iterator[tuple[SavedPage, str | None]]:
        return ((self.snapshot.without_secrets(page), template) for page, template in self.unmasked_pages())

    def standings(self, targets: Set[str] | None = None) -> dict[str, Standing]:
        """Return the pages that a focused crawl was after, or else `targets`, with those that may be of their kind."""
        if targets is None:
            visits = ((policy, visit) for policy, visit in self.visits() if policy.mode.seeks_targets)
            targets = {visit.url for policy, visit in visits if visit.is_page and policy.is_wanted(visit)}
        return WantedPages(self.summary.model, self.visits(), targets, self._is_redesigned).standings()

    def target_urls(self) -> set[str]:
        """Return the pages that are of a focused crawl's wanted kind, as far as can be told without their fields."""
        return {url for url, standing in self.standings().items() if standing.is_sure}

    def documents(self) -> list[str]:
        """Return the files that are like an example which is one."""
        visits = self.visits() if any(policy.wanted.documents for policy in self._sites) else ()
        files = (
            v.url for policy, v in visits if v.finding is Finding.FILE and policy.wanted.is_a_document(v.url)
        )
        return list(dict.fromkeys(files))

    def examples(self) -> set[str]:
        """Return the pages that stand for all that is wanted. There are none if a pattern or the items say that too."""
        targets = self.snapshot.config.targets
        is_by_example = not targets.patterns and not targets.items
        return {url for policy in self._sites for url in policy.wanted.examples if is_by_example}

    def copies(self) -> set[str]:
        return {visit.url for visit in self.snapshot.log if visit.is_copy and visit.is_page}

    def _distinct_visits(self) -> Iterator[tuple[SitePolicy, Visit, bool]]:
        """Every visit, and whether it is the first good answer from its URL."""
        seen: set[int] = set()
        for policy, visit in self.visits():
            is_new = visit.is_answered and hash(visit.url) not in seen
            yield policy, visit, is_new
            if is_new:
                seen.add(hash(visit.url))

    def _count_visits(self) -> list[tuple[int, int]]:
        curve = [(0, 0)]
        step = 1 + len(self.snapshot.log) // _CURVE_POINTS
        requests = found = 0
        for policy, visit, is_new in self._distinct_visits():
            requests += 1
            self._pages += is_new and visit.is_page
            is_target = policy.is_wanted(visit)
            if is_target and is_new and not visit.is_copy:
                found += 1
                self.target_pages[policy.site] += policy.mode.seeks_targets
            if requests % step == 0:
                curve.append((requests, found))
            if template := self._templates.get(visit.template or ""):
                self._count_page(policy, visit, template, is_new, is_target)
        return [*curve, (requests, found)]

    def _count_page(
        self, policy: SitePolicy, visit: Visit, template: Template, is_new: bool, is_target: bool
    ) -> None:
        template.pages += is_new
        template.urls += is_new
        template.items += visit.items
        if visit.fields:
            template.fields = dict(Counter(template.fields) + Counter(visit.fields))
        self._findings[template.id][visit.finding] += 1
        self._targets[template.id] += is_target
        # A page that was linked before there was a model has only its parent's bucket to tell by.
        parent = policy.wanted.current_id(visit.parent) or (
            policy.template_of(visit.trail[0]) if visit.trail else None
        )
        if source := self._templates.get(parent or ""):
            source.links[template.id] = source.links.get(template.id, 0) + 1

    def _dropped(self) -> dict[str, str]:
        """Each run and worker lists what it drops, so a URL may be in the log more than once."""
        dropped = dict(self.snapshot.log.dropped())
        # One page may refuse a link that another shows to be harmless.
        for visit in (
            self.snapshot.log if any("the link acts" in reason for reason in dropped.values()) else ()
        ):
            if visit.is_answered and "the link acts" in dropped.get(visit.url, ""):
                del dropped[visit.url]
        return dropped

    def _other_rows(self) -> Iterator[tuple[str, ...]]:
        """The URLs that were asked for and gave no page."""
        others: dict[str, Finding] = {}
        for visit in self.snapshot.log:
            if visit.is_page:
                others.pop(visit.url, None)
            elif not visit.is_recheck and visit.obstacle is not Obstacle.REFUSAL and not visit.is_copy:
                others[visit.url] = visit.finding
        return ((url, "", "", finding.value) for url, finding in others.items())

    def _count_waiting(self) -> list[Skipped]:
        skipped: dict[str, Skipped] = {}
        for lane in self._frontier.waiting():
            policy, size = self._sites.owner(lane.bucket), self._frontier.size(lane)
            likely = policy.likely_template(lane.bucket, split_url(policy.example_of(lane.bucket)))
            if template := self._templates.get(likely or ""):
                template.urls += size
                self._parked[template.id] += size if lane.id in self.snapshot.conclusion.reasons else 0
            if reason := self.snapshot.reason_of(lane):
                entry = skipped.setdefault(
                    reason.sentence, Skipped(reason.sentence, policy.site, reason.cause)
                )
                entry.count += size
                entry.examples += [e.url for e in self._frontier.last(lane, _EXAMPLES)][
                    : _EXAMPLES - len(entry.examples)
                ]
        for url, sentence in self._dropped().items():
            # Reasons that differ only in the URL that they name are shown as one.
            general = " ".join(
                "a URL" + word[len(word.rstrip(",")) :] if "://" in word else word
                for word in sentence.split(" ")
            )
            entry = skipped.setdefault(general, Skipped(general, split_url(url).site))
            entry.count += 1
            entry.examples += [url][: _EXAMPLES - len(entry.examples)]
        return sorted(skipped.values(), key=lambda entry: (-entry.count, entry.reason))

    def _site_model(self, policy: SitePolicy, model: SiteModel) -> SiteModel:
        templates = sorted(
            (self._templates[t.id] for t in model.templates), key=lambda t: (-t.pages, -t.urls, t.id)
        )
        roles = give_roles(templates, self._targets, self._findings, self._parked)
        for template in templates:
            template.entity, template.role = template.id in policy.wanted.entities, roles[template.id]
        lessons = policy.lessons(self.snapshot.config.goal)
        stored = self.snapshot.store.get_json(RENDERING + model.site)
        if browser := stored or self._sites.saved_lesson(model.site, "browser"):
            lessons["browser"] = browser
        return SiteModel(model.site, templates, model.ordered_patterns, lessons)

    def stats(self) -> Counter[str]:
        templates = self.summary.model.templates
        stats = Counter(templates=len(templates), sites=len({template.site for template in templates}))
        stats["targets"] = self.target_pages.total()
        for skipped in self.summary.skipped:
            if skipped.cause:
                stats.update({"parked": skipped.count, f"parked/{skipped.cause}": skipped.count})
        if coverage := self.summary.coverage:
            figures = {name: getattr(coverage, name) for name in _COVERAGE_STATS} | {
                "doubts": len(coverage.doubts)
            }
            stats.update({f"coverage/{name}": value for name, value in figures.items() if value is not None})
        return stats

    def _row(self, policy: SitePolicy, url: str, template: str | None) -> tuple[str, str, str]:
        if not policy.model or not template:
            return url, "", ""
        return url, template, policy.model.pattern_of(split_url(url), template)

    def _waiting_rows(self, lanes: list[Lane]) -> Iterator[tuple[str, ...]]:
        for lane in lanes:
            policy, reason = self._sites.owner(lane.bucket), self.snapshot.reason_of(lane)
            for entry in self._frontier.entries(lane):
                template = policy.likely_template(lane.bucket, split_url(entry.url))
                yield *self._row(policy, entry.url, template), reason.sentence if reason else "queued"

    def _skipped_rows(self) -> Iterator[tuple[str, ...]]:
        yield from self._waiting_rows(list(filter(self.snapshot.reason_of, self._frontier.waiting())))
        for url, reason in self._dropped().items():
            match = self.summary.model.classify(url)
            yield url, match.template if match else "", match.pattern if match else "", reason

    def _write_tsv(self, path: Path, header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
        write_tsv(path, header, (map(self.snapshot.mask, row) for row in rows))

    def _write_text(self, path: Path, text: str) -> None:
        with replacing(path) as file:
            file.write(self.snapshot.mask(text).encode(errors="replace"))

    def write(self, folder: Path) -> None:
        self._write_text(folder / MODEL_FILE, model_json(self.summary.model))
        pages = (
            self._row(p, v.url, v.template)
            for p, v, is_new in self._distinct_visits()
            if is_new and v.is_page
        )
        self._write_tsv(folder / "assignments.tsv", _HEADER, pages)
        self._write_tsv(folder / "not-pages.tsv", (*_HEADER, "reason"), self._other_rows())
        self._write_text(folder / "learned-rules.toml", learned_rules(self.snapshot))
        self.write_account(folder)

    def write_account(self, folder: Path) -> None:
        """The files that say what was left out."""
        self._write_tsv(folder / "skipped.tsv", (*_HEADER, "reason"), self._skipped_rows())
        waiting = self._waiting_rows(self._frontier.waiting())
        self._write_tsv(folder / "unfetched.tsv", (*_HEADER, "reason"), waiting)
        if self.summary.coverage:
            write_coverage(self.summary.coverage, folder, self.snapshot.mask)


def mark_unfinished(config: Config, folder: Path, doubt: str) -> Coverage:
    """Keep an earlier run's account and changes from passing for this run's. On a full disk they can still be deleted."""
    coverage = Coverage(config.mode.counted, doubts=[doubt])
    for name in (COVERAGE_FILE, CHANGES_FILE)[: 1 + config.refresh]:
        if (folder / name).is_file():
            (folder / name).unlink()
    with suppress(InputError, OSError):
        write_coverage(coverage, folder)
        if config.refresh:
            (folder / CHANGES_FILE).touch()
    return coverage


def write_coverage(coverage: Coverage, folder: Path, mask: Callable[[str], str] = str) -> None:
    with replacing(folder / COVERAGE_FILE) as file:
        file.write(mask(json.dumps(coverage.as_json(), indent=1)).encode() + b"\n")

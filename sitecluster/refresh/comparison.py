"""Setting today's records against the table of entities: what was added, changed and removed, and today's table."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import chain, filterfalse
from typing import Any

from sitecluster.records.accounting import Omission, Unrecorded
from sitecluster.records.entities import Row, Waiting, WaitingByKey, is_of_a_list
from sitecluster.records.identity import (
    identity_of,
    joined_fields,
    one_for_each_entity,
    one_for_each_row,
    reason_of,
)
from sitecluster.records.wrapper import Field, Wrapper
from sitecluster.refresh.differences import (
    ITEMS,
    KEY,
    differences,
    digest_of,
    digest_of_posts,
    digests_of,
    nested_changes,
)
from sitecluster.refresh.history import Change
from sitecluster.refresh.rewording import Rewording
from sitecluster.refresh.today import SIGNALS, Check, Errand, State, Today
from sitecluster.refresh.yesterday import Known, Yesterday
from sitecluster.steering.identity import Identity
from sitecluster.urls.parsing import site_of, split_url
from sitecluster.urls.secrets import without_session

# A page that gives 404 while a list names it is believed on the second day, if no more than this share do so.
_FEW_DEAD = 0.05
# A field that so many pages had, and that most of them now lack, can no longer be found.
_FEWEST_TO_LOSE = 3


class Comparison:
    """Finds out what has changed, as it gives today's table."""

    def __init__(
        self,
        yesterday: Yesterday,
        today: Today,
        time: str,
        report: Callable[[Change], None],
        unrecorded: Unrecorded,
    ) -> None:
        self._yesterday = yesterday
        self._key_of = yesterday.key_of
        self._today = today
        self._time = time
        self._report = report
        self._trusts_removals = cache(today.trusts_removals)
        self.volatile = today.volatile()
        self.entities: dict[int, Known] = {}
        """Today's, with what is known of them so far."""
        self.aliases: dict[int, int] = {}
        self.wrappers: dict[str, Wrapper] = {}
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        """By site: the changes of each kind, the records, and the entities whose answers were of no use."""
        self.lost_fields: set[str] = set()
        self._reworded: set[str] = set()
        self.unrecorded = unrecorded
        self._lost = set(map(self._key_of, unrecorded.lost_urls))
        self._in_pieces: set[int] = set()
        self._closed: set[int] = set()
        self._rewording = Rewording({page.digests.get("name", 0) for page in yesterday.pages.values()})

    def _tell(self, kind: str, row: Row, fields: dict[str, list[Any]] | None = None) -> None:
        self.counts[site_of(row.url)][kind] += 1
        record = row.record()
        change = {"change": kind, "url": record["url"], "time": self._time}
        if row.wrapper.rows:
            change |= {"page": row.url, "record": record}
        if fields is None:
            self._report(change | {"record": record})
            return
        nested = [inner for name, pair in fields.items() for inner in nested_changes(name, *pair)]
        self._report(change | {"fields": fields} | ({"nested": nested} if nested else {}))

    def _is_removed(self, key: int, check: Check, contradicted: Counter[str]) -> bool:
        """`contradicted` counts the entities that a list names although their pages are gone, by state."""
        known, today = self._yesterday.pages[key], self._today
        if key in today.listed:
            is_rare = contradicted[check.state] <= max(1, _FEW_DEAD * len(self._yesterday.entity_keys))
            return check.state != State.FAILED and known.failures > 0 and is_rare
        if check.state == State.MOVED:
            end = today.checks.get(today.end_of(key))
            return end is not None and end.state != State.FAILED
        # A stranger at its URL may be a passing block, if listed entities have one too.
        return check.state == State.GONE or (check.state == State.STRANGE and not contradicted[State.STRANGE])

    def _match(self, rows: Iterable[Row], waiting: Waiting) -> tuple[WaitingByKey, WaitingByKey]:
        """Today's rows of known entities by their old keys, and the others by their own."""
        yesterday, today = self._yesterday, self._today
        fresh, unknown = WaitingByKey(waiting), WaitingByKey(waiting)
        for row in rows:
            keys = self._pages_of(row)
            key = next(filter(yesterday.entity_keys.__contains__, keys), keys[0])
            entity = yesterday.entity_at(key)
            if thread := self._thread_in_pieces(row, entity):
                self._in_pieces.add(thread)
                continue
            check = today.checks.get(entity or key)
            row = _with_items(row, check)._replace(fetched=self._time)
            if entity is None:
                unknown[key] = row
            elif check and self._key_of(check.url) == key:
                has_moved = today.end_of(entity) == key != entity
                fresh[entity] = row if has_moved else row._replace(url=yesterday.pages[entity].url)
        self._follow_moves(fresh, unknown)
        self._find_closed(fresh, unknown)
        return fresh, unknown

    def _follow_moves(self, fresh: WaitingByKey, unknown: WaitingByKey) -> None:
        for old, new in self._moves(unknown).items():
            if old not in fresh and new in unknown:
                fresh[old] = unknown.pop(new)
                self.aliases[old] = new

    def _find_closed(self, fresh: WaitingByKey, unknown: WaitingByKey) -> None:
        """An entity that is listed at a new URL, just as it was, has moved, whatever its old page says now."""
        self._closed = self._today.closed() & set(fresh)
        twins = {identity_of(row): key for key, row in unknown.items()} if self._closed else {}
        for old in list(self._closed):
            if new := twins.pop(self._yesterday.pages[old].identity, None):
                fresh[old], self.aliases[old] = unknown.pop(new), new
                self._closed.remove(old)

    def _pages_of(self, row: Row) -> list[int]:
        return [self._key_of(url) for url in (row.url, *dict(row.paging.parts if row.paging else ()))]

    def _thread_in_pieces(self, row: Row, entity: int | None) -> int | None:
        """Return the key of the known thread of which a row has only some pages."""
        if row.paging is None:
            return None
        links = {self._key_of(link) for link in (row.url, *row.paging.pages)}
        if entity is None:
            return next(filter(None, map(self._yesterday.threads.get, links)), None)
        unread = links.difference(self._pages_of(row))
        return entity if any(self._is_missed(key, entity) for key in unread) else None

    def _is_missed(self, key: int, thread: int) -> bool:
        """Whether a page that a thread's pager names should have given posts today."""
        state = self._today.checks[key].state if key in self._today.checks else None
        is_expected = self._yesterday.threads.get(key) == thread or key in self._lost
        return state == State.FAILED or (is_expected and state not in (State.GONE, State.MOVED))

    def _moves(self, unknown: Mapping[int, Row]) -> dict[int, int]:
        """Return the new keys of the entities that have moved, by their old ones."""
        checks = ((key, self._today.checks.get(key)) for key in self._yesterday.entity_keys)
        missing = {key: check for key, check in checks if check and not check.is_of_entity}
        return dict(self._moves_by_claim(missing, unknown)) | dict(self._moves_by_redirect(missing, unknown))

    def _moves_by_claim(
        self, missing: dict[int, Check], unknown: Mapping[int, Row]
    ) -> Iterator[tuple[int, int]]:
        """A new page may have a missing entity's code, or name its URL as canonical."""
        pages = self._yesterday.pages
        codes = {
            pages[key].digests.get(KEY, pages[key].digests.get("sku")): key
            for key, check in missing.items()
            if check.state != State.FAILED
        }
        for new, row in unknown.items():
            code = row.wrapper.key_in(row.values) or row.values.get("sku")
            if code and (old := codes.get(digest_of(code))):
                yield old, new
            elif row.canonical and (canonical := self._key_of(row.canonical)) in missing:
                yield canonical, new

    def _moves_by_redirect(
        self, missing: dict[int, Check], unknown: Mapping[int, Row]
    ) -> Iterator[tuple[int, int]]:
        """A redirect is a move, unless it leads to another entity."""
        ends = {key: self._today.end_of(key) for key, check in missing.items() if check.state == State.MOVED}
        shared = Counter(ends.values())
        for old, new in ends.items():
            if arrived := unknown.get(new):
                before, after = (
                    self._yesterday.pages[old].digests,
                    digests_of(arrived.wrapper, arrived.values),
                )
                is_another = "sku" in before and "sku" in after and before["sku"] != after["sku"]
                if before.get("name") == after.get("name") or (shared[new] == 1 and not is_another):
                    yield old, new

    def _find_lost_fields(self, fresh: Mapping[int, Row]) -> None:
        """A field that could not be mended is null everywhere, and that is no change. Nor is what a redesign rewords."""
        had, has, lacks, differs = Counter[str](), Counter[str](), Counter[str](), Counter[str]()
        redesigned = {
            key for key, check in self._today.checks.items() if check.state == State.REDESIGNED
        } & fresh.keys()
        for key, row in fresh.items():
            before, after = self._yesterday.pages[key].digests, digests_of(row.wrapper, row.values)
            had.update(field.name for field in row.wrapper.fields if field.name in before)
            has.update(after.keys())
            lacks.update(_lacking(row.wrapper, before, after))
            differs.update(_reworded(row.wrapper, before, after) if key in redesigned else ())
        named = {field.name for wrapper in self._yesterday.wrappers for field in wrapper.fields}
        self.lost_fields = {name for name in lacks if 2 * lacks[name] > had[name] >= _FEWEST_TO_LOSE}
        self.lost_fields |= {name for name in self._yesterday.lost_fields if not has[name] and name in named}
        self._reworded = {name for name in differs if 2 * differs[name] > max(2, len(redesigned))}

    def _compare(self, old: Row, new: Row, check: Check | None) -> bool:
        fields = differences(old.wrapper, old.values, new.wrapper, new.values)
        ignored = self.volatile | self.lost_fields | self._reworded
        if check and check.state == State.READ and ITEMS not in check.differing:
            # What yesterday's wrapper reads as it was has not changed, whatever a mended one finds.
            unchanged = {field.name for field in old.wrapper.fields} - set(check.differing)
            # A check sees one page, and a thread may have gained or lost another.
            ignored |= unchanged - joined_fields(old.wrapper) if self._has_parts(old, new) else unchanged
        for field in _texts(new.wrapper):
            if field.name in fields and not self._rewording.is_a_change(field, *fields[field.name]):
                ignored.add(field.name)
        ignored.update(field.name for field in new.wrapper.fields if self._rewording.is_a_counter(field))
        if fields := {name: pair for name, pair in fields.items() if name not in ignored}:
            has_moved = self._key_of(old.url) != self._key_of(new.url) and not new.wrapper.rows
            self._tell("changed", new, {"url": [old.url, new.url]} | fields if has_moved else fields)
        return bool(fields)

    def _has_parts(self, old: Row, new: Row) -> bool:
        return bool(self._yesterday.pages[self._key_of(old.url)].parts or (new.paging and new.paging.parts))

    def _learn_counters(self, old_rows: Iterable[Row], fresh: Mapping[int, Row]) -> None:
        for old in old_rows:
            if new := fresh.get(self._key_of(old.url)):
                for field in _texts(new.wrapper):
                    self._rewording.learn(
                        *(field.typed(row.values.get(field.name), row.wrapper.locale) for row in (old, new))
                    )

    def table(
        self, old: Callable[[], Iterable[Row]], rows: Iterable[Row], copies: set[str], is_whole: bool
    ) -> Iterator[Row]:
        """Yield today's table. `rows` are read twice. `is_whole` says whether the lists of rows were read to their ends."""
        with closing(Waiting()) as waiting:
            fresh, unknown = self._match(filterfalse(is_of_a_list, rows), waiting)
            self._find_lost_fields(fresh)
            self._learn_counters(filterfalse(is_of_a_list, old()), fresh)
            todays_rows = list(one_for_each_row(filter(is_of_a_list, rows), self.unrecorded))
            for row in chain(
                self._known_entities(filterfalse(is_of_a_list, old()), fresh),
                self._new_entities(unknown.values(), copies),
                self._rows_of_lists(list(filter(is_of_a_list, old())), todays_rows, is_whole),
            ):
                self.counts[site_of(row.url)]["records"] += 1
                yield row

    def _new_entities(self, rows: Iterable[Row], copies: set[str]) -> Iterator[Row]:
        urls = {known.identity: known.url for known in self.entities.values()}
        for row in one_for_each_entity(rows, copies, Identity(), self.unrecorded):
            if self._key_of(row.url) in self.entities:
                continue
            if same_as := urls.get(identity_of(row)) or self._by_canonical_url(row):
                self.unrecorded.merge(row.url, same_as, reason_of(row))
            elif self._may_be_a_block_page(row):
                self.unrecorded.leave_out(row.url, Omission.NOTICE)
            elif not _is_an_entitys(row):
                is_at_home = row.wrapper.matches(split_url(row.url))
                self.unrecorded.leave_out(row.url, Omission.NOTICE if is_at_home else Omission.OTHER_KIND)
            else:
                self._tell("added", row)
                yield self._keep(row, None)

    def notes(self) -> Iterator[str]:
        """Yield a sentence on each kind of difference that was not reported."""
        if self.volatile:
            yield (
                f"{', '.join(sorted(self.volatile))} changes on most pages from run to run, as a counter does, so that "
                "is not reported. To watch such a field, name it in SITECLUSTER_EXAMPLES"
            )
        if counters := sorted(self._rewording.counters):
            yield f"the numbers in these lines have moved on many pages, as counters do, so that is not reported: {'; '.join(counters):.300}"

    def _may_be_a_block_page(self, row: Row) -> bool:
        """One that the example met is a new kind of target. It shows at known lists, and while known entities fail."""
        templates = {wrapper.template for wrapper in self._yesterday.wrappers}
        is_suspect = self._key_of(row.url) in self._yesterday.pages or not self._trusts_removals(
            site_of(row.url)
        )
        return bool(templates) and row.wrapper.template not in templates and is_suspect

    def _by_canonical_url(self, row: Row) -> str | None:
        """Return the URL of the known entity that a page names as canonical, if it has the same name and code."""
        known = self.entities.get(self._key_of(row.canonical)) if row.canonical else None
        digests = digests_of(row.wrapper, row.values)
        is_same = known and all(known.digests.get(name) == digests.get(name) for name in ("name", "sku"))
        return known.url if known and is_same else None

    def _known_entities(self, old_rows: Iterable[Row], fresh: Mapping[int, Row]) -> Iterator[Row]:
        today = self._today
        contradicted = Counter(
            today.checks[key].state for key in today.listed & today.checks.keys() - set(fresh)
        )
        for old in old_rows:
            key = self._key_of(old.url)
            known, check = self._yesterday.pages[key], today.checks.get(key)
            if key in self._closed and not differences(
                old.wrapper, old.values, fresh[key].wrapper, fresh[key].values
            ):
                self._tell("removed", old)
            elif key in fresh:
                yield self._read_again(key, old, fresh[key])
            elif check is None and (price := today.listed_price(key)):
                new = old._replace(values=old.values | {"price": price})
                self._compare(old, new, None)
                yield self._keep(new, known, is_read=False)
            elif (
                check
                and key not in self._in_pieces
                and self._trusts_removals(site_of(old.url))
                and self._is_removed(key, check, contradicted)
            ):
                self._tell("removed", old)
            else:
                yield self._carried_over(key, old, check)

    def _read_again(self, key: int, old: Row, new: Row) -> Row:
        known, is_changed = self._yesterday.pages[key], self._compare(old, new, self._today.checks.get(key))
        is_a_surprise = is_changed and not any(key in self._today.flagged[signal] for signal in SIGNALS)
        return self._keep(
            new, replace(known, surprises=known.surprises + is_a_surprise, reads=known.reads + 1)
        )

    def _carried_over(self, key: int, old: Row, check: Check | None) -> Row:
        """Keep an entity that gave no record today. One that was asked for in vain is due again."""
        known = self._yesterday.pages[key]
        is_unsettled = key in self._in_pieces or (check is not None and not check.is_of_entity)
        self.counts[site_of(old.url)]["unsettled"] += is_unsettled
        is_due = is_unsettled or (check is None and (known.is_due or key in self._today.flagged[Errand.TEXT]))
        self.entities[key] = replace(known, is_due=is_due, failures=(known.failures + 1) * is_unsettled)
        return old._replace(wrapper=self.wrappers.setdefault(old.template, old.wrapper))

    def _rows_of_lists(self, old_rows: list[Row], rows: list[Row], is_whole: bool) -> Iterator[Row]:
        """A row is known by its link or its key, wherever it stands today."""
        before: dict[object, list[Row]] = defaultdict(list)
        old_keys, new_keys = _lasting_keys(old_rows, rows)
        for key, old in zip(old_keys, old_rows, strict=True):
            before[key].append(old)
        for key, row in zip(new_keys, rows, strict=True):
            row = row._replace(fetched=self._time)
            self.wrappers[row.template] = row.wrapper
            if before[key]:
                self._compare(before[key].pop(0), row, None)
            else:
                self._tell("added", row)
            yield row
        is_sound = is_whole and bool(rows) and self._read_every_page(old_rows, rows)
        for old in chain(*before.values()):
            if is_sound:
                self._tell("removed", old)
            else:
                self.counts[site_of(old.url)]["unsettled"] += 1
                yield old._replace(wrapper=self.wrappers.setdefault(old.template, old.wrapper))

    def _read_every_page(self, old_rows: list[Row], rows: list[Row]) -> bool:
        """A list's last page may have run empty. Any other page with no rows is a fault, and hides what lay behind it."""
        checks, pages = self._today.checks, {self._key_of(old.url) for old in old_rows}
        emptied = [checks[key] for key in pages & checks.keys() - {self._key_of(row.url) for row in rows}]
        return not emptied or (
            len(emptied) == 1 and pages <= checks.keys() and emptied[0].state != State.FAILED
        )

    def _keep(self, row: Row, known: Known | None, is_read: bool = True) -> Row:
        self.wrappers.setdefault(row.template, row.wrapper)
        self.wrappers |= {row.template: row.wrapper} if is_read else {}
        self.entities[self._key_of(row.url)] = (
            entity_of(row, self._key_of, known)
            if is_read or not known
            else replace(known, digests=digests_of(row.wrapper, row.values))
        )
        return row


def _texts(wrapper: Wrapper) -> list[Field]:
    """Return the fields that hold running text. In a name or among prices, every word and number counts."""
    kinds = ("text", "prose", "markdown", "specs", "records")
    return [
        field
        for field in wrapper.fields
        if field.type in kinds and field.name not in ("name", "sku", "availability")
        if all(inner.type != "price" for inner in field.fields)
    ]


def _with_items(row: Row, check: Check | None) -> Row:
    return row._replace(values=row.values | {ITEMS: check.items}) if check and check.items else row


def _lacking(wrapper: Wrapper, before: Mapping[str, int], after: dict[str, int]) -> list[str]:
    """A field that few pages have, such as a sale's, may truly end on all of them at once."""
    return [
        field.name
        for field in wrapper.shown
        if field.name in before.keys() - after.keys() and field.fill > 0.5
    ]


def _reworded(wrapper: Wrapper, before: Mapping[str, int], after: dict[str, int]) -> list[str]:
    texts = {
        field.name for field in wrapper.fields if field.type in ("text", "prose", "markdown", "link", "specs")
    }
    return [
        name
        for name in (texts - {"name", "sku", "availability"}) & before.keys()
        if after.get(name) != before[name]
    ]


def _lasting_keys(*days: list[Row]) -> list[list[object]]:
    """Return a key for each row of each day.

    What changes by itself, such as a signature, is left out only where the rest still tells the rows apart.
    """
    pairs = [[_exact_and_timeless_key(row) for row in rows] for rows in days]
    ambiguous: set[object] = set()
    for day in pairs:
        spellings = Counter(timeless for _, timeless in set(day))
        ambiguous.update(timeless for timeless, count in spellings.items() if count > 1)
    return [[exact if timeless in ambiguous else timeless for exact, timeless in day] for day in pairs]


def _exact_and_timeless_key(row: Row) -> tuple[object, object]:
    site, key = site_of(row.url), row.wrapper.key_in(row.values) or row.values.get(row.wrapper.key)
    timeless = site, digest_of(key or row.values)
    return (site, without_session(key)) if isinstance(key, str) else timeless, timeless


def _is_an_entitys(row: Row) -> bool:
    """A refresh sees too few other pages for its model to tell them, so a new page must also read like one."""
    is_full = row.wrapper.is_filled_by(row.values)
    return is_full or (len(row.values) > 1 and row.wrapper.matches(split_url(row.url)))


def entity_of(row: Row, key_of: Callable[[str], int], known: Known | None = None) -> Known:
    values, parts = row.values, row.paging.parts if row.paging else ()
    return replace(
        known or Known("", ""),
        url=row.url,
        template=row.template,
        digests=digests_of(row.wrapper, values),
        identity=identity_of(row),
        items=[digest_of(item) for item in values.get(ITEMS, ())],
        parts=[(key_of(url), digest_of_posts(row.wrapper, of_page)) for url, of_page in parts],
        is_due=False,
        failures=0,
    )

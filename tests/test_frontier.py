"""The frontier's order, with verdicts that the test dictates."""

import pytest

from sitecluster.steering.policy.modes.base import Verdict
from sitecluster.steering.queue.frontier import Frontier
from sitecluster.steering.queue.lanes import LOGIN_WALL, Cause, Kind, Placement, Reason
from sitecluster.store.base import Entry
from sitecluster.store.sqlite import SqliteStore


class Queue:
    def __init__(self, path):
        self.verdicts = {}
        self.store = SqliteStore(path)
        self.frontier = Frontier(self.store, self)

    def verdict(self, bucket):
        return self.verdicts.get(bucket, Verdict(1.0))

    def resize(self, bucket, change):
        pass

    def describe(self, bucket):
        return [bucket]

    def restore(self, described):
        return described[0]

    def push(self, url, bucket=1, slot="", priority=0, kind=Kind.NORMAL, reason=None):
        lane = self.frontier.lane(bucket, slot, Placement(kind, reason))
        self.frontier.push(lane, Entry(-self.store.new_number(), priority, url, "[]"), None)

    def drain(self):
        self.frontier.work_a_little()
        return [leased[1].url for leased in iter(self.frontier.lease, None)]


@pytest.fixture
def queue(tmp_path):
    return Queue(tmp_path / "state.sqlite")


def test_the_order_is_the_users_priority_then_the_rules_then_the_score(queue):
    queue.verdicts = {1: Verdict(0.1), 2: Verdict(0.9)}
    queue.push("low")
    queue.push("high", bucket=2)
    queue.push("promoted", kind=Kind.PROMOTED)
    queue.push("urgent", priority=5)
    assert queue.drain() == ["urgent", "promoted", "high", "low"]


def test_without_verdicts_the_order_is_that_of_arrival(queue):
    queue.verdicts = {1: None, 2: None}
    for number, kind in enumerate([Kind.NORMAL, Kind.EXEMPT, Kind.NORMAL, Kind.START]):
        queue.push(str(number), bucket=1 + number % 2, kind=kind)
    assert queue.drain() == ["0", "1", "2", "3"]


def test_a_parked_bucket_holds_only_its_normal_requests_until_it_is_rescored(queue):
    queue.verdicts = {1: Verdict(0.5, parked=True)}
    queue.push("normal")
    queue.push("exempt", kind=Kind.EXEMPT)
    assert (queue.drain(), queue.frontier.has_work) == (["exempt"], False)
    queue.verdicts = {}
    queue.frontier.rescore([1])
    assert (queue.frontier.has_work, queue.drain()) == (True, ["normal"])


def test_worse_evidence_is_noticed_without_a_rescore(queue):
    queue.push("a")
    queue.verdicts = {1: Verdict(0.5, parked=True)}
    assert (queue.drain(), len(queue.frontier.parked)) == ([], 1)


def test_a_waiting_bucket_lets_its_equals_pass_but_no_lower_priority(queue):
    queue.verdicts = {1: Verdict(0.9, wait=True), 2: Verdict(0.1)}
    queue.push("waits", priority=1)
    queue.push("equal", bucket=2, priority=1)
    queue.push("lower", bucket=2)
    assert (queue.drain(), queue.frontier.has_work) == (["equal"], True)


def test_slots_take_turns_and_a_halted_one_is_passed_over(queue):
    queue.verdicts = {3: Verdict(1.0, halt=True)}
    for number in "12":
        for bucket, slot in enumerate("abc", 1):
            queue.push(slot + number, bucket, slot)
    assert queue.drain() == ["a1", "b1", "a2", "b2"]


def test_held_lanes_come_back_with_their_reasons(queue, tmp_path):
    reasons = [LOGIN_WALL, Reason.of(Cause.RULE, "skip /a:b"), Reason.of(Cause.DUPLICATE, "x")]
    for reason in reasons:
        queue.push("held", kind=Kind.HELD, reason=reason)
    lanes = queue.frontier.waiting()
    queue.store.close(finished=False)
    again = Queue(tmp_path / "state.sqlite")
    again.frontier.catch_up()
    assert (sorted(again.frontier.waiting()), again.drain()) == (sorted(lanes), [])

"""Who is graded next, and who is turned away."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.web.queue import Bounds, Queue, TryAgain


class Clock:
    now = 0.0

    def __call__(self):
        self.now += 1e-6
        return self.now


def new_queue(**bounds):
    clock, usual = Clock(), {"jobs": 2, "queue": 20, "rate": 100, "patience": 20}
    return Queue(Bounds(**usual | bounds), clock), clock


def test_one_address_never_takes_every_slot_and_addresses_take_turns():
    queue, _ = new_queue()
    greedy = [queue.join("greedy") for _ in range(10)]
    ada, bob = queue.join("ada"), queue.join("bob")
    assert [queue.place(each) for each in (*greedy[:3], ada, bob)] == [0, 0, 2, 0, 1]
    queue.leave(greedy[0])
    assert (queue.place(bob), queue.place(greedy[2])) == (0, 1)


def test_long_runs_give_way_only_while_someone_waits_and_one_may_go_on():
    queue, clock = new_queue()
    loops = [queue.join("campus") for _ in range(2)]
    clock.now += 100
    queue.place(loops[0])
    assert not any(each.stop.is_set() for each in loops)
    honest = queue.join("campus")
    assert [each.stop.is_set() for each in loops] == [True, False]
    queue.leave(loops[0])
    assert queue.place(honest) == 0 and not loops[1].stop.is_set()


def test_the_rate_is_bounded_for_each_address_and_says_how_long_to_wait():
    queue, clock = new_queue(rate=2)
    for _ in range(2):
        queue.leave(queue.join("ada"))
        clock.now += 10
    with pytest.raises(TryAgain, match="2 notebooks within a minute") as caught:
        queue.join("ada")
    queue.join("bob")
    clock.now += caught.value.seconds
    assert caught.value.seconds in (40, 41) and queue.join("ada")


def test_nobody_waits_for_ever():
    queue, clock = new_queue()
    *_, last = [queue.join("ada") for _ in range(3)]
    clock.now += 301
    with pytest.raises(TryAgain, match="too busy"):
        queue.place(last)


@given(st.lists(st.sampled_from("abc") | st.integers(0, 30), max_size=60))
def test_the_bounds_hold_and_no_slot_idles(events):
    """A letter is an upload from that address. A number is a ticket that leaves."""
    (queue, _), tickets = new_queue(queue=6), []
    for event in events:
        if isinstance(event, str):
            try:
                tickets.append(queue.join(event))
            except TryAgain:
                assert sum(each.started is None for each in tickets) >= 3
        elif tickets:
            queue.leave(tickets.pop(event % len(tickets)))
        running = Counter(each.sender for each in tickets if not queue.place(each))
        waiting = [each for each in tickets if queue.place(each)]
        assert running.total() <= 3 and max(running.values(), default=0) <= 2
        assert sorted(map(queue.place, waiting)) == [*range(1, len(waiting) + 1)][:6]
        assert running.total() == 3 or all(running[each.sender] == 2 for each in waiting)

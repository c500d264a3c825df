"""Decides whose notebook is graded next, and whose is turned away. It never waits itself."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field

MINUTE = 60
LONGEST_WAIT = 300


class TryAgain(Exception):
    """The notebook was not graded, and may be sent again."""

    def __init__(self, reason: str, seconds: int, status: int = 503) -> None:
        super().__init__(f"{reason} Try again in {seconds} seconds.")
        self.seconds, self.status = seconds, status


@dataclass(frozen=True)
class Bounds:
    jobs: int  # that one address may run at once; there is one more for all the others
    queue: int  # uploads that may wait; half of them from one address
    rate: int  # uploads a minute from one address
    patience: float  # seconds after which a run may have to give way

    @property
    def slots(self) -> int:
        return self.jobs + 1


@dataclass(eq=False)
class Ticket:
    sender: str
    joined: float
    started: float | None = None
    stop: threading.Event = field(default_factory=threading.Event)


class Queue:
    """Addresses take turns. A class may share one, so long runs get only half of its jobs."""

    def __init__(self, bounds: Bounds, clock: Callable[[], float] = time.monotonic) -> None:
        self.bounds, self._clock = bounds, clock
        self._changed = threading.Condition()
        self._waiting: list[Ticket] = []
        self._running: list[Ticket] = []
        self._recent: deque[tuple[float, str]] = deque()
        self._last_turn: dict[str, float] = {}

    def join(self, sender: str) -> Ticket:
        with self._changed:
            now, bounds = self._clock(), self.bounds
            while self._recent and self._recent[0][0] <= now - MINUTE:
                self._recent.popleft()
            sent = [when for when, who in self._recent if who == sender]
            if len(sent) >= bounds.rate:
                reason = f"Your address has sent {bounds.rate} notebooks within a minute."
                raise TryAgain(reason, int(sent[0] + MINUTE - now) + 1, 429)
            if len(self._waiting) >= bounds.queue:
                raise TryAgain("The queue is full.", 30)
            if sum(each.sender == sender for each in self._waiting) >= bounds.queue / 2:
                raise TryAgain("Too many notebooks from your address are waiting.", 30, 429)
            self._recent.append((now, sender))
            self._waiting.append(ticket := Ticket(sender, now))
            self._advance()
            return ticket

    def place(self, ticket: Ticket, timeout: float = 0) -> int:
        """From 1, or 0 once it is the ticket's turn, which is awaited for up to `timeout`."""
        with self._changed:
            self._advance()
            if self._changed.wait_for(lambda: ticket.started is not None, timeout):
                return 0
            if self._clock() - ticket.joined > LONGEST_WAIT:
                raise TryAgain("The server is too busy.", MINUTE)
            return self._in_order().index(ticket) + 1

    def leave(self, ticket: Ticket) -> None:
        with self._changed:
            (self._waiting if ticket.started is None else self._running).remove(ticket)
            if all(each.sender != ticket.sender for each in self._waiting + self._running):
                self._last_turn.pop(ticket.sender, None)
            self._advance()

    def _in_order(self) -> list[Ticket]:
        ahead, rounds = Counter(each.sender for each in self._running), {}
        for ticket in self._waiting:
            rounds[ticket] = ahead[ticket.sender], self._last_turn.get(ticket.sender, ticket.joined)
            ahead[ticket.sender] += 1
        return sorted(self._waiting, key=rounds.__getitem__)

    def _advance(self) -> None:
        now, bounds, running = self._clock(), self.bounds, self._running
        for ticket in self._in_order():
            if len(running) >= bounds.slots:
                break
            if sum(each.sender == ticket.sender for each in running) < bounds.jobs:
                ticket.started = self._last_turn[ticket.sender] = now
                self._waiting.remove(ticket)
                running.append(ticket)
                self._changed.notify_all()
        long = [
            each
            for each in running
            if now - (each.started or 0) > bounds.patience and not each.stop.is_set()
        ]
        if self._waiting and len(long) > bounds.jobs // 2:
            # Of the address with the most, the oldest: it is the likeliest never to end.
            held = Counter(each.sender for each in long)
            max(long, key=lambda each: held[each.sender]).stop.set()

"""Reading ahead and writing behind, each in a thread, while the model runs."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def ahead(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """Yield the same items, each made while the one before is in use."""

    def fetched() -> Iterator[T]:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item

    with ThreadPoolExecutor(1) as thread:
        yield fetched()


@contextmanager
def behind(consume: Callable[[T], None]) -> Iterator[Callable[[T], None]]:
    """Yield a function that waits until the item before is consumed, hands on its own, and returns."""
    busy: list[Future[None]] = []

    def wait() -> None:
        if busy:
            busy.pop().result()

    def hand_on(item: T) -> None:
        wait()
        busy.append(thread.submit(consume, item))

    with ThreadPoolExecutor(1) as thread:
        yield hand_on
        wait()

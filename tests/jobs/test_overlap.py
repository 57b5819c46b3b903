import threading

import pytest

from torchse.jobs.overlap import ahead, behind


def test_the_next_item_is_made_while_this_one_is_in_use_and_no_more():
    made = [threading.Event() for _ in range(3)]
    with ahead(event.set() or index for index, event in enumerate(made)) as items:
        assert next(items) == 0
        assert made[1].wait(60)
        assert not made[2].is_set()
        assert list(items) == [1, 2]


def test_writing_does_not_hold_up_the_caller_and_its_error_is_not_lost():
    release = threading.Event()
    with pytest.raises(ZeroDivisionError), behind(lambda item: release.wait(60) / item) as hand_on:
        hand_on(0)
        release.set()

"""A signal to torchrun's group, which torchrun sends on to each rank's."""

import collections

import pytest

from collecting import reserved_port
from launching import count_under_torchrun
from signalling import QUIET_RUN

RUNS = 50


@pytest.mark.parametrize("wrapper", [[], QUIET_RUN], ids=["bare", "launcher and rank wrapped"])
def test_the_rank_gets_one(wrapper):
    with reserved_port() as port:
        counts = [count_under_torchrun(port, wrapper, wrapper, 1) for _ in range(RUNS)]
    assert collections.Counter(counts) == {1: RUNS}

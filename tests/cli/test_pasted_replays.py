"""The lines that real scripts survived under Slurm are still the advice. See tests/pasting."""

import pasted
import pytest
from batch_scripts import SCRIPTS


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_advice_is_the_line_that_was_tried(name):
    pasted.check(name, pasted.unpack_kept(name))

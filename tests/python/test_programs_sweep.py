"""Random programs give NumPy's results unfused, fused and as a routine."""

import pytest
from binding import Context
from programs import Program, check_program, seeds


@pytest.fixture(scope="module")
def contexts():
    tunings = ["fusion=0", "chunks=1,vector_bytes=64", "chunks=0,vector_bytes=16,group_size=64"]
    opened = [Context(tuning) for tuning in tunings]
    yield opened
    for context in opened:
        context.close()


@pytest.mark.parametrize("seed", seeds("0:24"))
def test_random_program(contexts, seed):
    check_program(Program(seed), contexts[0], contexts[1:])

import pytest

import rankmix as rx
from arenas import FULL


@pytest.fixture(scope="session")
def full():
    return rx.rate(FULL.rankings())

import pytest

from tests.lab.hosts import Lab


@pytest.fixture
def lab():
    with Lab() as lab:
        yield lab

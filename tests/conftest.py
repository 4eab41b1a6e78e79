import pytest
from hypothesis import settings

import rankmix as rx

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--refresh-docs", action="store_true", help="Rewrite the manual's output.")


@pytest.fixture
def on_threads():
    """Return a function that runs a job on one thread and on three, and gives both results."""

    def run(job):
        results = []
        for threads in (1, 3):
            rx.set_threads(threads)
            results.append(job())
        return results

    yield run
    rx.set_threads(None)

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.installation import SHARED

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Tests compare runs exactly, and a GPU adds its numbers in no fixed order.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
NOTHING_MAY_SKIP = bool(os.environ.get("NOTHING_MAY_SKIP"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and NOTHING_MAY_SKIP:
        report.outcome, report.longrepr = "failed", f"Nothing may skip in this run: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the benchmark data in ../shared")
    return SHARED

import os
import tarfile

import pytest
from hypothesis import HealthCheck, settings

from tests.data_directory import DATA_DIRECTORY

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The tests run one process per core, so library thread pools would oversubscribe the CPU.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile(
    "ictus",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("ictus")


@pytest.fixture(scope="session")
def real_data():
    if not DATA_DIRECTORY.is_dir():
        fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
        fail_or_skip(f"no real data at {DATA_DIRECTORY}: set ICTUS_TEST_DATA")
    return DATA_DIRECTORY


@pytest.fixture(scope="session")
def lifepak_export(real_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("lifepak")
    with tarfile.open(real_data / "lifepak" / "LP15.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    return directory


@pytest.fixture(autouse=True)
def ictus_home(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ICTUS_HOME", str(directory))
    return directory

import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# These files start first, so that no core is left waiting for one of them at the end.
SLOWEST = ("test_window.py", "test_workflows.py", "test_teach_and_train.py")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda test: test.path.name not in SLOWEST)


@pytest.fixture(scope="session")
def data():
    """The folder of real files, which lies beside the checkout and is not part of it."""
    if not SHARED_DATA.is_dir():
        reason = "the real test files (../shared/data) are not beside this checkout"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return SHARED_DATA


@pytest.fixture(scope="session")
def colour_model(tmp_path_factory):
    """A model that takes dark pixels for `crack` and red ones for `loss`, in tiles of 256 px."""
    from synthetic import write_model

    return write_model(tmp_path_factory.mktemp("model") / "colours.onnx")

import shutil

import pytest

from harness import EXAMPLE, ROOT


@pytest.fixture(scope="module")
def away(tmp_path_factory):
    """A folder outside the checkout. Its environments are large, so it goes at the end."""
    folder = tmp_path_factory.mktemp("away")
    shutil.copytree(EXAMPLE, folder / "example")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def wheel():
    [file] = (ROOT / "dist").glob("*.whl")
    return file

import os
import shutil

import pytest

from harness import EXAMPLE, ROOT
from installing import PYTHON, run


@pytest.fixture(scope="module")
def away(tmp_path_factory):
    """A folder outside the checkout. Its environments are large, so it goes at the end."""
    folder = tmp_path_factory.mktemp("away")
    shutil.copytree(EXAMPLE, folder / "example")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def wheel():
    tag = run(ROOT, PYTHON, "-c", "import sys; print(sys.version_info[1], end='')", env=os.environ)
    [file] = (ROOT / "dist").glob(f"*-cp3{tag}-*.whl")
    return file

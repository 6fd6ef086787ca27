import shutil

import pytest

from lessons import save_backbone, save_parts, taught


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return save_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def good(tmp_path_factory):
    return save_parts(tmp_path_factory.mktemp("parts"), range(24))


@pytest.fixture(scope="session")
def lesson(tmp_path_factory, good, backbone):
    folder = tmp_path_factory.mktemp("lesson")
    taught(good, folder / "part.toml", backbone)
    return folder


@pytest.fixture
def recipe(tmp_path, lesson):
    """A copy of a taught recipe, in another folder."""
    return shutil.copytree(lesson, tmp_path / "moved") / "part.toml"

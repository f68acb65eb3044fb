import shutil

import pytest
from edit_support import SMALL, listing

from roomreel import pipeline


@pytest.fixture(scope="module", autouse=True)
def no_depth_model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROOMREEL_DEPTH_MODEL", "")
        yield


@pytest.fixture(scope="module")
def listed_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listing")
    pipeline.gather(listing(folder / "in"), folder / "project")
    pipeline.edit(folder / "project", wishes=SMALL)
    return folder / "project"


@pytest.fixture
def listed(listed_once, tmp_path):
    """A project of six photos that share nothing, edited into a small film."""
    return shutil.copytree(listed_once, tmp_path / "Séjour été (2) 家")

import pytest
from support import NEW, Apexbuild, copy_fixture, recipe


@pytest.fixture
def apexbuild(tmp_path):
    return Apexbuild(tmp_path)


@pytest.fixture
def plain(tmp_path):
    """A copy of the quick fixture, which the test may edit."""
    return copy_fixture("plain", tmp_path)


@pytest.fixture
def plain_flags(tmp_path, plain):
    return [recipe(tmp_path, plain, accelerator="none"), f"--python={NEW}"]

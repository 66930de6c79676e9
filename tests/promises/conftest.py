import pytest

from tests.promises.user import User


@pytest.fixture
def user(tmp_path, provider):
    return User(tmp_path, provider)

import os

import pytest

# Ray runs only inside `Sealed`. Without this, a stray call would start it in the tests' process.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"


@pytest.fixture(scope="session")
def terse_model(tiny_model, tmp_path_factory):
    from tests.integrations.terse import save_terse_model

    return save_terse_model(tiny_model, tmp_path_factory.mktemp("terse"))

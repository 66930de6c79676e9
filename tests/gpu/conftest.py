from tests.integrations.conftest import terse_model  # noqa: F401

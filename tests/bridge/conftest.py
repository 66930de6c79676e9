import pytest

from tests.bridge.trainer import Client


@pytest.fixture(scope="session")
def bridge():
    """One `train_bridge` process for each command line, as starting one takes a second."""
    clients = {}

    def start(*arguments):
        if arguments not in clients:
            clients[arguments] = Client(*arguments)
        return clients[arguments]

    yield start
    assert [client.close() for client in clients.values()] == [(b"", 0)] * len(clients)

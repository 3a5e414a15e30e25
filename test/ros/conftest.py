import pytest


@pytest.fixture
def nodes(tmp_path):
    from support.live import Nodes

    started = Nodes(tmp_path)
    yield started
    started.close()


@pytest.fixture
def peers():
    from support.live import Peer

    made = []
    yield lambda *arguments: made.append(Peer(*arguments)) or made[-1]
    for peer in made:
        peer.close()


@pytest.fixture
def peer(peers):
    return peers()

import subprocess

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


@pytest.fixture
def mount():
    """Makes a folder a small file system of its own."""
    mounted = []

    def make(folder, size, *, required=True):
        folder.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
        if not subprocess.run(command, capture_output=True).returncode:
            mounted.append(folder)
        elif required:
            pytest.skip("mounting a file system needs root")
        return folder in mounted

    yield make
    for folder in mounted:
        subprocess.run(["umount", "--lazy", folder], check=True)

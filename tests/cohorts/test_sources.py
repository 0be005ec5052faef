import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from cardiopipe.cohorts.catalogue.entry import Original
from cardiopipe.cohorts.sources import locate
from cardiopipe.core.errors import UserError

CONTENT = b"age,ill\n50,1\n60,0\n"


@pytest.fixture
def faults():
    """The statuses with which the site answers its next requests."""
    return []


@pytest.fixture
def site(tmp_path, monkeypatch, faults):
    """A local server of the folder `site`."""

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            return self.send_error(faults.pop(0)) if faults else super().send_head()

    monkeypatch.setattr("cardiopipe.cohorts.sources.RETRY_SECONDS", (0, 0))
    monkeypatch.delenv("CARDIOPIPE_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "good").write_bytes(CONTENT)
    (folder / "other").write_bytes(b"<html>Sign in</html>")
    with zipfile.ZipFile(folder / "archive", "w") as archive:
        archive.writestr("table.csv", CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def find(tmp_path, url, zipped=False):
    original = Original("set/table.csv", hashlib.sha256(CONTENT).hexdigest(), url=url, zipped=zipped)
    return locate(original, tmp_path / "source", tmp_path / "downloads")


def put(path, content=CONTENT):
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("name", "zipped"), [("good", False), ("archive", True)])
def test_a_file_is_downloaded_once(site, tmp_path, name, zipped):
    file = find(tmp_path, f"{site}/{name}", zipped)
    assert file.read_bytes() == CONTENT
    assert list(file.parent.iterdir()) == [file]
    assert find(tmp_path, f"{site}/gone") == file


def test_the_source_comes_before_the_mirror_and_the_mirror_before_the_network(site, tmp_path, monkeypatch):
    monkeypatch.setenv("CARDIOPIPE_MIRROR", str(tmp_path / "mirror"))
    for place in ("mirror/set/table.csv", "source/table.csv"):
        expected = put(tmp_path / place)
        assert find(tmp_path, f"{site}/good") == expected


@pytest.mark.parametrize(
    ("name", "zipped", "cause"),
    [
        ("gone", False, "HTTP status 404"),
        ("other", False, "wrong checksum"),
        ("other", True, "not an archive"),
    ],
)
def test_a_bad_download_names_cause_and_cure_and_leaves_nothing(site, tmp_path, name, zipped, cause):
    with pytest.raises(UserError, match=f"{cause}.*put it in data/public"):
        find(tmp_path, f"{site}/{name}", zipped)
    assert not list((tmp_path / "downloads").iterdir())


def test_a_passing_fault_is_retried(site, tmp_path, faults):
    faults += [503, 429]
    assert find(tmp_path, f"{site}/good").read_bytes() == CONTENT


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (403, 1)])
def test_retries_end_and_a_refusal_gets_none(site, tmp_path, faults, status, tries):
    faults += [status] * 5
    with pytest.raises(UserError, match=f"HTTP status {status}"):
        find(tmp_path, f"{site}/good")
    assert len(faults) == 5 - tries


def test_a_server_that_never_answers_is_a_failed_download(site, tmp_path, monkeypatch):
    monkeypatch.setattr("cardiopipe.cohorts.sources.TIMEOUT_SECONDS", 0.05)
    silent = HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
    with silent, pytest.raises(UserError, match="the connection failed"):
        find(tmp_path, f"http://127.0.0.1:{silent.server_port}/good")


def test_a_damaged_local_file_is_refused_and_kept(site, tmp_path):
    file = put(tmp_path / "source/table.csv", CONTENT[:-5])
    with pytest.raises(UserError, match="wrong checksum"):
        find(tmp_path, f"{site}/good")
    assert file.read_bytes() == CONTENT[:-5]

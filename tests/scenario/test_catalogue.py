import hashlib
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch
import pytest
from support.data import scenario_folder
from support.networks import tee, write

from tpet.errors import InputError
from tpet.scenario.catalogue import catalogue
from tpet.scenario.loading import open_scenario


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A loopback server that publishes the catalogue scenario `town`."""
    served, asked = write(tmp_path / "served", *tee()), []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *status):
            asked.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    files = {path.name: {"path": path.name, "sha256": digest(path)} for path in served.iterdir()}
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setitem(catalogue(), "town", {"address": address, "files": files})
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("TPET_DATA_DIR", raising=False)
    yield SimpleNamespace(folder=served, asked=asked, cache=tmp_path / "cache/town")
    server.shutdown()
    server.server_close()


def test_a_scenario_is_downloaded_once(publisher):
    first, again = open_scenario("town"), open_scenario("town")
    assert first.name == "town"
    assert first.fingerprint == again.fingerprint == open_scenario(publisher.folder).fingerprint
    assert sorted(publisher.asked) == ["/flow.json", "/roadnet.json"]


def test_a_damaged_copy_is_downloaded_again(publisher):
    first = open_scenario("town")
    (publisher.cache / "flow.json").write_text("[")
    assert open_scenario("town").fingerprint == first.fingerprint
    assert publisher.asked[2:] == ["/flow.json"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda f: f.write_text("[]"), "its checksum is wrong"), (lambda f: f.unlink(), "HTTP 404")],
)
def test_a_failed_download_says_why_and_keeps_nothing_of_it(publisher, spoil, cause):
    spoil(publisher.folder / "flow.json")
    with pytest.raises(InputError, match=rf"flow.json \({cause}\).*TPET_DATA_DIR/town/"):
        open_scenario("town")
    assert {path.name for path in publisher.cache.iterdir()} <= {"roadnet.json"}


def test_the_data_folder_comes_before_any_download(publisher, tmp_path, monkeypatch):
    write(tmp_path / "data/town", *tee())
    monkeypatch.setenv("TPET_DATA_DIR", str(tmp_path / "data"))
    assert open_scenario("town").name == "town"
    assert publisher.asked == []


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'hangzhou'"):
        open_scenario("hangzou")


@pytest.mark.parametrize("name", list(catalogue()))
def test_an_entry_is_pinned_and_its_checksums_match_the_data(name):
    entry = catalogue()[name]
    assert re.fullmatch(r"https://.+/[0-9a-f]{40}", entry["address"])
    assert entry["credit"].removeprefix("github.com") in entry["address"]
    for file, source in entry["files"].items():
        assert digest(scenario_folder(name) / file) == source["sha256"]

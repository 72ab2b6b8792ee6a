import hashlib
import io
import os
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from PIL import Image

from sk_halluc.datasets import _congress, fetch_congress_faces
from sk_halluc.io.landmarks import read_landmarks


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A loopback server that stands in for the source, with two flat photos."""
    state = SimpleNamespace(photos={}, requests=[], cut_short=0, folder=tmp_path / "home" / "congress")
    rows = ["file,subject,right_eye_x,right_eye_y,left_eye_x,left_eye_y,nose_x,nose_y,split,sha256"]
    for name, level in [("a", 50), ("b", 200)]:
        encoded = io.BytesIO()
        Image.new("RGB", (225, 275), (level,) * 3).save(encoded, "JPEG")
        state.photos[f"/{name}.jpg"] = encoded.getvalue()
        checksum = hashlib.sha256(encoded.getvalue()).hexdigest()
        rows.append(f"{name}.jpg,{name},90,120,130,120,110,145,train,{checksum}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            if self.path not in state.photos:
                return self.send_error(404)
            content = state.photos[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:99] if len(state.requests) <= state.cut_short else content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(_congress, "_SOURCE", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(_congress, "_MANIFEST", tmp_path / "manifest.csv")
        monkeypatch.setenv("SK_HALLUC_DATA", str(state.folder.parent))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        server.shutdown()


def test_downloads_only_what_is_absent(host):
    faces = fetch_congress_faces()
    assert faces.images.mean(axis=(1, 2)).tolist() == [50, 200]
    assert faces.subjects.tolist() == ["a", "b"]
    (host.folder / "b.jpg").unlink()
    assert fetch_congress_faces(color=True).images.shape == (2, 128, 96, 3)
    assert sorted(host.requests) == ["/a.jpg", "/b.jpg", "/b.jpg"]


def test_complete_home_is_not_written_to(host):
    fetch_congress_faces()
    os.utime(host.folder, (0, 0))
    fetch_congress_faces(download_if_missing=False)
    assert host.folder.stat().st_mtime == 0


def test_download_can_be_forbidden(host, tmp_path):
    with pytest.raises(OSError, match=r"2 photos are missing from .*other"):
        fetch_congress_faces(data_home=tmp_path / "other", download_if_missing=False)
    assert not host.requests
    assert not (tmp_path / "other").exists()


@pytest.mark.filterwarnings("ignore:Retry downloading")
def test_broken_transfer_is_retried(host):
    host.cut_short = 2
    assert len(fetch_congress_faces(delay=0).images) == 2
    assert len(host.requests) == 4


@pytest.mark.parametrize(("served", "cause"), [({"/b.jpg": b"other"}, "SHA256"), ({}, "404")])
@pytest.mark.filterwarnings("ignore:Retry downloading")
def test_failed_download_leaves_only_whole_files(host, served, cause):
    host.photos = {"/a.jpg": host.photos["/a.jpg"], **served}
    with pytest.raises(OSError, match=rf"b\.jpg.*{cause}"):
        fetch_congress_faces(delay=0)
    assert os.listdir(host.folder) == ["a.jpg"]


def test_changed_file_is_reported_and_kept(host):
    fetch_congress_faces()
    (host.folder / "a.jpg").write_bytes(b"mine")
    with pytest.raises(OSError, match=r"a\.jpg does not have the expected SHA-256"):
        fetch_congress_faces()
    assert (host.folder / "a.jpg").read_bytes() == b"mine"


def test_no_person_is_in_two_splits():
    columns = read_landmarks(_congress._MANIFEST).columns
    assert Counter(columns["split"]) == {"train": 596, "validation": 183, "test": 100}
    assert len(set(columns["subject"])) == len(set(columns["sha256"])) == 879


@pytest.mark.skipif("SK_HALLUC_DATA" not in os.environ, reason="needs the portraits in SK_HALLUC_DATA")
def test_real_portraits_have_their_eyes_in_place():
    faces = fetch_congress_faces(download_if_missing=False)
    assert (faces.images.shape, faces.landmarks.shape) == ((879, 128, 96), (879, 3, 2))
    mean = faces.images.mean(axis=0)
    for x in (31, 63):
        assert mean[61:66, x - 2 : x + 3].min() == mean[55:72, x - 8 : x + 9].min()

import errno
import os

import pytest

from sk_halluc.io.atomic import atomic_write, check_writable


def failing(code):
    def fail(*args):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture(params=["hard links", "no hard links"])
def target(request, tmp_path, monkeypatch):
    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
    return tmp_path / "out.bin"


def test_file_appears_only_when_complete(target):
    with atomic_write(target) as file:
        file.write(b"new")
        assert not target.exists()
    assert target.read_bytes() == b"new"
    assert list(target.parent.iterdir()) == [target]


def test_file_that_appears_meanwhile_is_kept(target):
    with pytest.raises(FileExistsError, match=r"out\.bin"), atomic_write(target) as file:
        file.write(b"new")
        target.write_bytes(b"theirs")
    assert target.read_bytes() == b"theirs"
    assert list(target.parent.iterdir()) == [target]


def test_existing_file_is_replaced_only_on_request(target):
    target.write_bytes(b"old")
    with pytest.raises(FileExistsError), atomic_write(target):
        pytest.fail("refused too late")
    with atomic_write(target, overwrite=True) as file:
        file.write(b"new")
    assert target.read_bytes() == b"new"


def test_interrupt_leaves_nothing(target):
    with pytest.raises(KeyboardInterrupt), atomic_write(target) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert not list(target.parent.iterdir())


def test_full_disk_keeps_the_earlier_file(target, monkeypatch):
    target.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(OSError, match="space"), atomic_write(target, overwrite=True) as file:
        file.write(b"new")
    assert target.read_bytes() == b"old"
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    "error", [OSError(errno.EFBIG, "File too large"), OSError("8 requested and 2 written")]
)
def test_failed_write_names_its_file(tmp_path, error):
    with pytest.raises(OSError, match=r"(large|written).*out\.bin"), atomic_write(tmp_path / "out.bin"):
        raise error
    with pytest.raises(FileNotFoundError, match="input"), atomic_write(tmp_path / "out.bin"):
        (tmp_path / "input").read_bytes()


def test_unwritable_place_is_found_before_the_work(tmp_path, monkeypatch):
    check_writable(tmp_path / "out.bin")
    assert not list(tmp_path.iterdir())
    with pytest.raises(OSError, match="x" * 300):
        check_writable(tmp_path / ("x" * 300))
    monkeypatch.setattr(os, "open", failing(errno.EROFS))
    with pytest.raises(OSError, match=r"Read-only.*out\.bin"):
        check_writable(tmp_path / "out.bin")


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_permissions_are_those_of_a_plain_write(target):
    plain = target.with_name("plain")
    plain.write_bytes(b"")
    with atomic_write(target):
        pass
    assert target.stat().st_mode == plain.stat().st_mode
    target.chmod(0o600)
    with atomic_write(target, overwrite=True):
        pass
    assert target.stat().st_mode & 0o777 == 0o600


def test_impossible_places_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), atomic_write(tmp_path / "absent" / "out"):
        pass
    with pytest.raises(OSError, match="Not a regular file"), atomic_write(tmp_path, overwrite=True):
        pass

import io
import shutil
import tarfile
import zipfile

import pytest

from dataset_files import fill, labels_of, split_of
from hpnet.errors import DatasetError
from hpnet_training.datasets import load
from hpnet_training.datasets.sources import list_images


def tar(path, *members):
    with tarfile.open(path, "w:gz" if path.suffix == ".tgz" else "w") as archive:
        for name, kind, content in members:
            info = tarfile.TarInfo(name)
            info.type = kind
            if kind == tarfile.REGTYPE:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
            else:
                info.linkname = content
                archive.addfile(info)
    return path


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_is_read_as_its_folder(tmp_path, kind):
    folder = fill(tmp_path / "data/photos", range(40), ["cafés", "b"]).parent
    archive = tmp_path / shutil.make_archive(tmp_path / "packed", kind, folder)
    packed, plain = load(archive), load(folder)
    assert labels_of(packed) == labels_of(plain)
    assert split_of(packed) == split_of(plain)


def test_backslashes_from_windows_separate_folders(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ZIP", "w") as archive:
        for name in ("cat\\", "cat\\1.png", "dog\\2.png", "__MACOSX/cat/._1.png"):
            archive.writestr(name, b"x")
    assert [e.name for e in list_images(tmp_path / "a.ZIP").entries] == ["cat/1.png", "dog/2.png"]


@pytest.mark.parametrize("name", ["../out.png", "a/../../out.png", "..\\out.png", "C:/out.png", ""])
def test_no_path_leaves_the_folder(tmp_path, name):
    archive = tar(tmp_path / "a.tar", (name or str(tmp_path / "out.png"), tarfile.REGTYPE, b"x"))
    with pytest.raises(DatasetError, match="leads outside"):
        list_images(archive)
    assert not (tmp_path / "out.png").exists()


def test_links_are_followed_only_within_the_archive(tmp_path):
    (secret := tmp_path / "secret.png").write_bytes(b"secret")
    listing = list_images(
        tar(
            tmp_path / "a.tgz",
            ("b/soft.png", tarfile.SYMTYPE, "../a/1.png"),
            ("a/1.png", tarfile.REGTYPE, b"one"),
            ("b/hard.png", tarfile.LNKTYPE, "a/1.png"),
            ("b/outside.png", tarfile.SYMTYPE, str(secret)),
            ("c", tarfile.SYMTYPE, str(tmp_path)),
            ("c/secret.png", tarfile.REGTYPE, b"one"),
        )
    )
    assert [entry.origin.read(entry.name) for entry in listing.entries] == [b"one"] * 4
    assert [each.name for each in listing.skipped] == ["b/outside.png", "c"]
    assert secret.read_bytes() == b"secret"


def test_a_bomb_is_refused_before_it_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a/1.png", b"x")
        archive.filelist[0].file_size = 3 << 30
    with pytest.raises(DatasetError, match="100 times its size"):
        list_images(tmp_path / "a.zip")


@pytest.mark.parametrize(("kind", "message"), [(b"0", "100 times"), (b"x", "has a header of")])
def test_a_bomb_in_a_tar_is_refused_by_its_header(tmp_path, kind, message):
    info = tarfile.TarInfo("a/1.png")
    info.type, info.size = kind, 3 << 30
    (tmp_path / "a.tar").write_bytes(info.tobuf())
    with pytest.raises(DatasetError, match=message):
        list_images(tmp_path / "a.tar")


@pytest.mark.parametrize(("name", "kept"), [("a.tar", 1024), ("a.tgz", 90), ("a.zip", 90)])
def test_half_a_download_is_refused(tmp_path, name, kept):
    archive = tar(tmp_path / name, *((f"{c}/1.png", tarfile.REGTYPE, b"x") for c in "abc"))
    archive.write_bytes(archive.read_bytes()[:kept])
    with pytest.raises(DatasetError, match=f"Can't unpack .*{name}"):
        list_images(archive)


def test_a_message_names_the_archive_and_not_its_copy(tmp_path):
    archive = tar(tmp_path / "a.tar", ("test/1.png", tarfile.REGTYPE, b"x"))
    with pytest.raises(DatasetError, match=f"test/ of {archive},"):
        list_images(archive)


def test_a_damaged_header_is_not_taken_for_the_end(tmp_path):
    archive = tar(tmp_path / "a.tar", *((f"{c}/1.png", tarfile.REGTYPE, b"x") for c in "abc"))
    archive.write_bytes(archive.read_bytes().replace(b"c/1.png", b"d/1.png"))
    with pytest.raises(DatasetError, match="damaged"):
        list_images(archive)


@pytest.mark.parametrize(("made", "called"), [("a.tar", "b.tar.gz"), ("a.tgz", "b.tar")])
def test_a_tar_is_read_whatever_its_name_says_of_compression(tmp_path, made, called):
    large = bytes(17 << 20)
    archive = tar(tmp_path / made, *((f"{c}/1.png", tarfile.REGTYPE, large) for c in "ab"))
    entries = list_images(archive.rename(tmp_path / called)).entries
    assert [len(entry.origin.read(entry.name)) for entry in entries] == [len(large)] * 2

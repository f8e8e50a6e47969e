import pytest

from hpnet.errors import DatasetError, TrainingError
from hpnet_training.wrapping.descriptions import find_aliases, read_labels, read_wishes


def test_labels_as_people_save_them(tmp_path):
    path = tmp_path / "labels.txt"
    path.write_bytes("\ufeffn01\xa0tench \r\nn02 cafe\u0301\r\n\r\n".encode())
    assert read_labels(path) == ("n01 tench", "n02 café")


@pytest.mark.parametrize("alias", ["n02", "1"], ids=["first word", "number"])
def test_a_class_is_found_by_an_alias(tmp_path, alias):
    assert find_aliases((alias,), ("n01 tench", "n02 café"), tmp_path)[alias] == "n02 café"


def test_a_class_that_the_labels_lack_is_named(tmp_path):
    with pytest.raises(TrainingError, match="'cod'"):
        find_aliases(("cod",), ("n01 tench", "n02 café"), tmp_path)


def test_a_name_that_occurs_twice_gets_its_numbers(tmp_path):
    (path := tmp_path / "labels.txt").write_text("crane\n\ncat\0\ncrane")
    assert read_labels(path) == ("crane (0)", "cat", "crane (2)")


@pytest.mark.parametrize(("content", "cause"), [(b"\n", "names no class"), (b"\xe9\nb", "UTF-8")])
def test_unreadable_labels_get_their_cause(tmp_path, content, cause):
    (path := tmp_path / "labels.txt").write_bytes(content)
    with pytest.raises(DatasetError, match=cause):
        read_labels(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"size": 0}', "size"),
        ('{"size": 8, "sdt": 1}', "sdt"),
        ('{"size": 8, "mean": [1, 2]}', "one for each"),
    ],
)
def test_a_mistake_in_the_preprocess_file_is_named(tmp_path, text, cause):
    (tmp_path / "pre.json").write_text(text)
    with pytest.raises(TrainingError, match=cause):
        read_wishes(tmp_path / "pre.json")


@pytest.mark.parametrize("short", [("n01", "n02"), ("0", "1")])
def test_reviewed_images_may_spell_out_what_the_data_abbreviates(tmp_path, short):
    classes = ("n01 tench", "n02 goldfish")
    for reviewed in (classes[:1], classes):
        aliases = find_aliases((*short, *reviewed), classes, tmp_path)
        assert aliases == dict(zip(short, classes, strict=True))


def test_a_label_that_could_be_a_name_or_a_number_is_not_guessed(tmp_path):
    with pytest.raises(TrainingError, match="not a class"):
        find_aliases(("0", "1", "2"), ("1", "2"), tmp_path)

import pytest

from dataset_files import fill
from hpnet.errors import DatasetError
from hpnet_training.datasets.sources import list_images


def one_hot(root, *rows):
    lines = ["file;cat;dog", *(f"{seed}.png;{row}" for seed, row in enumerate(rows))]
    (fill(root, range(len(rows)), [""]) / "classes.csv").write_text("\n".join(lines))
    return root


@pytest.mark.parametrize(("yes", "no"), [("True", "False"), ("1,00", "0,00"), ("1.0e+00", "")])
def test_a_column_for_each_class_is_read_as_programs_write_it(tmp_path, yes, no):
    entries = list_images(one_hot(tmp_path, f"{yes};{no}", f"{no};{yes}")).entries
    assert [entry.label for entry in entries] == ["cat", "dog"]


def test_a_cell_that_is_neither_0_nor_1_is_named(tmp_path):
    with pytest.raises(DatasetError, match=r"'dog' is 'n/a' for 1\.png"):
        list_images(one_hot(tmp_path, "1;0", "0;n/a", "0;1"))

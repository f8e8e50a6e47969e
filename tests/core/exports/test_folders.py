import pytest

from hpnet.exports.folders import folder_names


@pytest.mark.parametrize(
    "alike",
    [
        ("Coat", "coat", "COAT"),
        ("Stra\u00dfe", "Strasse"),
        ("\u212bland", "\u00c5land"),  # the angstrom sign
        ("\ud55c", "\u1112\u1161\u11ab"),  # a Korean syllable, whole and in letters
        ("k\u0131r", "kir"),  # a dotless i, whose capital is I
        ("caf\u00e9", "cafe\u0301"),
    ],
)
def test_classes_that_a_file_system_confuses_differ_in_plain_digits(alike):
    names = folder_names([*alike, "Dress"], [])
    assert names.pop("Dress") == "Dress"
    marks = {name.partition("-")[2] for name in names.values()}
    assert len(marks) == len(alike)


def test_a_class_cannot_take_the_marked_name_of_another():
    marked = folder_names(["a/b"], [])["a/b"]
    assert len(set(folder_names(["a/b", marked], []).values())) == 2


@pytest.mark.parametrize("reserved", ["AUDITS", "Nul", "COM\u00b9"])
def test_reserved_names_are_marked_in_any_spelling(reserved):
    assert folder_names([reserved], ["audits"])[reserved].startswith(f"{reserved}-")

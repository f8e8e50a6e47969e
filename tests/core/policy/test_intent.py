import pytest

from hpnet.errors import PolicyError
from hpnet.policy.intent import Intent


@pytest.mark.parametrize("typed", [0.007, "0.007", "0.7%", " 0.7 % ", ".7%", "7e-1%"])
def test_a_rate_is_a_fraction_or_a_percentage(typed):
    assert Intent.parse(target_error=typed).target_error == 0.007


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"threshold": float("nan")}, "threshold nan"),
        ({"threshold": "nan%"}, "finite number"),
        ({"threshold": -0.1}, "greater than or equal to 0"),
        ({"threshold": True}, "such as 0.02"),
        ({"target_error": 2}, "less than or equal to 1; give a fraction"),
        ({"target_error": "2,5%"}, "'2,5%': give a fraction such as 0.02"),
        ({"target_error": 1}, "for one percent"),
        ({"target_error": 0}, "between 0 and 1"),
        ({"target_error": 1e-300}, "can't be certified"),
        ({"reject_rate": 1}, "for one percent"),
        ({"treshold": 0.5}, "treshold"),
        ({"threshold": 0.5, "reject_rate": 0.1}, "only one of reject_rate and threshold"),
    ],
)
def test_a_mistake_is_named(values, message):
    with pytest.raises(PolicyError, match=message):
        Intent.parse(**values)


def test_a_change_keeps_what_it_leaves_out():
    intent = Intent(target_error=0.02, budget=0.4)
    assert intent.updated(Intent()) == intent
    assert intent.updated(Intent(threshold=0)) == Intent(threshold=0, budget=0.4)
    assert intent.updated(Intent(budget=0)) == Intent(target_error=0.02, budget=0)


@pytest.mark.parametrize(
    ("typed", "rates"),
    [
        ("defect=1%", {"defect": 0.01}),
        (" a = 1 % , b=0.02,", {"a": 0.01, "b": 0.02}),
        (["tench,  Tinca=1%", "ph=7=2%"], {"tench, Tinca": 0.01, "ph=7": 0.02}),
        ("x=y, z=1%,cafe\u0301=2%", {"x=y, z": 0.01, "caf\u00e9": 0.02}),
        ({"a=1,b": "1%"}, {"a=1,b": 0.01}),
    ],
)
def test_a_class_is_named_as_people_type_it(typed, rates):
    assert Intent.parse(max_miss=typed).max_miss == rates


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"max_miss": "defect"}, "such as defect=1%"),
        ({"max_miss": [""]}, "such as defect=1%"),
        ({"max_miss": "defect=2,5%"}, "such as defect=1%"),
        ({"max_wrong": "good=1"}, "max_wrong of good '1': .*for one percent"),
        ({"max_miss": ["a=1%", "a=2%"]}, "one rate for 'a'"),
        ({"max_miss": "a=1%", "threshold": 0.5}, "only one of max_miss and threshold"),
    ],
)
def test_a_mistake_in_a_promise_for_a_class_is_named(values, message):
    with pytest.raises(PolicyError, match=message):
        Intent.parse(**values)


@pytest.mark.parametrize(
    ("change", "result"),
    [
        ({"target_error": 0.2}, {"target_error": 0.2, "max_miss": "a=1%"}),
        ({"max_miss": "b=2%"}, {"target_error": 0.1, "max_miss": "a=1%,b=2%"}),
        ({"max_miss": "a=off"}, {"target_error": 0.1}),
        ({"target_error": "off"}, {"max_miss": "a=1%"}),
        ({"threshold": 1}, {"threshold": 1}),
    ],
)
def test_promises_add_up_until_withdrawn_or_replaced_by_a_plain_goal(change, result):
    stored = Intent.model_validate(Intent(**change).model_dump(mode="json"))
    assert Intent(target_error=0.1, max_miss="a=1%").updated(stored) == Intent(**result)

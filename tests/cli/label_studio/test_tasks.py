"""What a task holds, and what its annotations come to."""

import pytest

from hpnet.errors import HpnetError
from hpnet.policy.placeholders import NO_CLASS
from hpnet_cli.label_studio.form import Form
from hpnet_cli.label_studio.tasks import report_of

CLAIM = {"id": "a" * 32, "lease": "b" * 32}
ANA, BO, CY = PEOPLE = ("ana", "bo", "cy")


def vote(person, *choices, text=None, **more):
    result = [{"from_name": "choice", "value": {"choices": list(choices)}}] if choices else []
    result += [{"from_name": "proposed", "value": {"text": [text]}}] if text else []
    plain = {"was_cancelled": False, "ground_truth": False, "updated_at": "2026-01-01T00:00:00Z"}
    return plain | {"completed_by": PEOPLE.index(person), "result": result, **more}


def report(*annotations, overlap=1):
    task = {"meta": {"hpnet": CLAIM}, "annotations": list(annotations), "overlap": overlap}
    return report_of(task, "choice", PEOPLE.__getitem__)


def label(name, by):
    return {"given": {"label": name, "by": by}}


@pytest.mark.parametrize(
    ("annotations", "overlap", "expected"),
    [
        ([], 1, {}),
        ([vote(ANA, "cat")], 1, label("cat", ANA)),
        ([vote(ANA, "cat")], 2, {"partial": True}),
        ([vote(ANA, "cat", was_cancelled=True)], 1, {"skipped_by": [ANA]}),
        ([vote(ANA)], 1, {"skipped_by": [ANA]}),
        ([vote(ANA, "cat", "dog")], 1, {"skipped_by": [ANA]}),
        ([vote(ANA, was_cancelled=True), vote(BO, "dog")], 1, label("dog", BO)),
        ([vote(ANA, "cat"), vote(BO, "dog")], 2, {"skipped_by": [ANA, BO]}),
        ([vote(ANA, "cat"), vote(BO, "dog"), vote(CY, "dog")], 3, label("dog", "bo, cy")),
        ([vote(ANA, "cat", ground_truth=True), vote(BO, "dog")], 3, label("cat", ANA)),
        ([vote(ANA, "dog", updated_at="2026-01-02"), vote(ANA, "cat")], 1, label("dog", ANA)),
    ],
)
def test_what_annotations_come_to(annotations, overlap, expected):
    assert (
        report(*annotations, overlap=overlap).model_dump(exclude_defaults=True) == CLAIM | expected
    )


def test_a_proposal_is_made_fit_for_the_queue():
    given = report(vote(ANA, NO_CLASS, text=" red\n\u202efox " + "x" * 500)).given
    assert (given.none_of_these, given.proposed) == (True, ("red fox " + "x" * 500)[:200])


def test_a_teams_own_task_is_left_alone():
    assert report_of({"meta": {}, "annotations": [vote(ANA, "cat")]}, "choice", str) is None


def choices(*labels, of="Image"):
    return {"type": "Choices", "inputs": [{"type": of, "value": "photo"}], "labels": labels}


def test_a_teams_own_config_gets_the_image_under_its_key():
    form = Form.of({"kind": choices("cat", "dog", "blurred"), "mood": choices("sad", of="Text")})
    assert form.question == "kind"
    assert form.data(b"jpeg", ["cat", "dog"]) == {"photo": "data:image/jpeg;base64,anBlZw=="}


def test_a_config_that_lacks_a_class_is_refused():
    with pytest.raises(HpnetError, match="no choice for 'bird'"):
        Form.of({"kind": choices("cat")}).data(b"", ["cat", "bird"])


def test_a_config_with_two_questions_is_refused():
    with pytest.raises(HpnetError, match="one Choices tag"):
        Form.of({"kind": choices("cat"), "colour": choices("red")})

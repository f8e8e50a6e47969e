"""The images that the demo sends itself, so that every view has something to show."""

from pathlib import Path

import httpx2
import numpy as np
from PIL import Image
from typer import echo

from hpnet.answers import Answer
from hpnet.client import Client

_SIDE = 28


def send_history(url: str, token: str, sheet: Path) -> None:
    """Classify a sheet that has a row of images for each class, and label all that is queued."""
    with Client(url) as client, Image.open(sheet) as image:
        model, pixels = client.model(), np.asarray(image)
        rows = pixels.reshape(len(model.classes), _SIDE, -1, _SIDE).swapaxes(1, 2)
        # Shuffled, or the errors of one class would come together and look like drift.
        order = np.random.default_rng(0).permutation(len(rows) * len(rows[0]))
        labels = [model.classes[number // len(rows[0])] for number in order]
        truth = {f"history-{number}": label for number, label in enumerate(labels)}
        sent = client.predict_many(rows.reshape(-1, _SIDE, _SIDE)[order], references=truth)
        given = [each.label if isinstance(each, Answer) else None for each in sent]
    answered = sum(label is not None for label in given)
    wrong = sum(label not in (None, true) for label, true in zip(given, labels, strict=True))
    echo(
        f"{model.guarantee}\n\nOf {len(labels)} test images, it answered {answered}, {wrong} of "
        f"them wrongly, and left {len(labels) - answered} to people.\nThe demo gives those, and "
        "some random audits, their true labels."
    )
    headers = {"authorization": f"Bearer {token}"}
    with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as http:
        while (claimed := http.post("/review/claim")).status_code == 200:
            claim = claimed.json()
            # An image that somebody else has sent meanwhile stays theirs to label.
            label = truth.get(claim["reference"])
            action, choice = ("label", {"label": label}) if label else ("skip", {})
            body = {"lease": claim["lease"], **choice}
            http.post(f"/review/{claim['id']}/{action}", json=body).raise_for_status()
        http.post("/review/recall")


def show_gallery(url: str, folder: Path) -> Path:
    """Classify the page's samples, which leaves some waiting. Show one of each kind, and give the
    path of an easy one."""
    kinds = [sorted(kind.iterdir()) for kind in sorted(folder.iterdir()) if kind.is_dir()]
    with Client(url) as client:
        answers = {path: client.predict(path) for paths in kinds for path in paths}
    echo()
    for path, *_ in kinds:
        echo(f"  {path.relative_to(folder).as_posix():30} {_in_words(answers[path])}")
    return kinds[0][0]


def _in_words(answer: Answer) -> str:
    outcome = f"as {answer.label}" if answer.label else f"({answer.reason})"
    relation = "<=" if answer.label else ">"
    return (
        f"{answer.status} {outcome}: hardness {answer.hardness:.3f} {relation} threshold "
        f"{answer.threshold:.3f}"
    )

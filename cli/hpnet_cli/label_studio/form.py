"""A project's labelling config: what a task must hold for it, and where the answer is."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from hpnet.errors import HpnetError
from hpnet.policy.placeholders import NO_CLASS
from hpnet.policy.promises import class_name
from hpnet_training.datasets.notes import some

PROPOSED = "proposed"
CONFIG = f"""<View>
  <Image name="image" value="$image" zoom="true" zoomControl="true"/>
  <Filter name="search" toName="choice" hotkey="shift+f" minlength="0" placeholder="Find a class"/>
  <Choices name="choice" toName="image" value="$classes" required="true" showInline="true"/>
  <View visibleWhen="choice-selected" whenTagName="choice" whenChoiceValue="{NO_CLASS}">
    <TextArea name="{PROPOSED}" toName="image" maxSubmissions="1" placeholder="Propose a class"/>
  </View>
</View>"""
"""Each task brings its classes, so no name is ever XML, and a swap of the model changes nothing."""


@dataclass(frozen=True)
class Form:
    question: str
    """The name of the `Choices` tag."""
    image: str
    """The key of the image in a task's data."""
    choices: frozenset[str] | None
    """Those that a team's own config lists. None where the tasks bring them."""

    @classmethod
    def of(cls, controls: dict[str, Any]) -> Self:
        """From a project's `parsed_label_config`."""
        found = {
            name: control
            for name, control in controls.items()
            if control["type"] == "Choices" and [i["type"] for i in control["inputs"]] == ["Image"]
        }
        if len(found) != 1 and "choice" not in found:
            raise HpnetError(
                "The project's labelling config must have one Choices tag for an Image, or one "
                "named 'choice'. Change it, or give --project a new title."
            )
        question = "choice" if "choice" in found else next(iter(found))
        control = found[question]
        listed = frozenset(map(class_name, control["labels"]))
        image = control["inputs"][0]["value"]
        return cls(question, image, None if control.get("dynamic_labels") else listed)

    def data(self, jpeg: bytes, classes: Sequence[str]) -> dict[str, object]:
        """It is alike for audits and rejections: no prediction, reason or reference.

        The image is in the task, so that the browser needs no key and no way to hpnet, and so that
        it goes with the task. Label Studio keeps an uploaded file on disk after it is deleted.
        """
        image = {self.image: "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()}
        if self.choices is None:
            # Label Studio expands `$x` in a value, but not in what that gives.
            choices = [
                {"value": f"$classes[{n}].alias", "alias": name} if "$" in name else {"value": name}
                for n, name in enumerate([*classes, NO_CLASS])
            ]
            return {**image, "classes": choices}
        if missing := [repr(name) for name in classes if class_name(name) not in self.choices]:
            raise HpnetError(
                f"The project's labelling config has no choice for {some(missing)}. Add each "
                "class, or give --project a new title."
            )
        return {**image}

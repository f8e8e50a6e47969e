"""What a heading, a folder's name or a file's name says about which images belong together."""

import re
from enum import IntEnum

from hpnet_training.datasets.files.names import key


class Kind(IntEnum):
    """What a name stands for, from the least to the most telling."""

    ATTRIBUTE = 0
    """Something that unrelated images share: a day, a camera, a site."""
    UNKNOWN = 1
    BATCH = 2
    """Related images if there are many such, and an attribute if there are few."""
    RECORDING = 3
    """Related images, under numbers that may begin again in each folder."""
    PERSON = 4
    """Related images, under a name that means the same wherever it appears."""


_WORDS = {
    Kind.PERSON: "patient|subject|participant|person|individual|donor|volunteer|mrn",
    Kind.RECORDING: "video|vid|clip|movie|recording|sequence|seq|burst|track|lesion|slide|specimen",
    Kind.BATCH: "lot|batch|session|study|series|exam|case|visit|scan|part|serial|wafer|object|item"
    "|product|sample|animal|plant|user|writer|scene|run|event|group",
    Kind.ATTRIBUTE: "day|date|week|month|year|time|shift|cam|camera|device|scanner|sensor|line"
    "|station|site|hospital|centre|center|location|region|country|source|fold|shard|chunk|split"
    "|class|subclass|label|category|type|breed|species|sex|gender|age|grade|view|angle|colou?r"
    "|annotator|reviewer|rater|model|bundle|policy|licen[cs]e|dataset|images?",
}
_ID = "id|uid|uuid|instanceuid|no|nr|num|number|code|key"
_HEADING = re.compile(rf"(?:source|orig|original|parent)?(.*?)({_ID}|name|file|path)?")
_DATE = re.compile(r"(19|20)\d\d([-_./]?[01]\d([-_./]?[0-3]\d)?)?|\d\d?[-_.]\d\d?[-_.]\d\d(\d\d)?")

_SEPARATOR = r"[-_. ]+"
_CHANGE = (
    r"aug(?:mented|mentation)?|[hv]?flip(?:ped)?(?:[-_]?(?:h|v|x|y|lr|ud|horizontal|vertical))?"
    r"|mirror(?:ed)?|rotat(?:e|ed|ion)|rot(?=-?\d|[-_](?:90|180|270)(?!\d))|copy|crop(?:ped)?"
    r"|resized|blur(?:red)?|nois[ey]|bright(?:ness)?|contrast|zoom(?:ed)?|shear(?:ed)?"
)
_ONE_CHANGE = re.compile(
    rf"(?:{_SEPARATOR}|(?<=\d))(?:{_CHANGE})(?:[-_ ]?\(?\d{{1,4}}\)?(?:deg)?)?$"
    rf"|^(?:copy(?: \(\d+\))? of |(?:{_CHANGE})\d*[-_])"
    r"|(?:_(?:jpe?g|png|bmp|tiff?|webp))?\.rf\.[0-9a-z]{8,}$"  # Roboflow
    r"|\.(?:jpe?g|png)_[0-9a-f]{8}-[-0-9a-f]{27}$"  # Augmentor
)
_ORIGINAL = re.compile(rf"{_SEPARATOR}orig(?:inal)?$")
_FRAME = re.compile(r"(.*?[^\W_])[-_. ]*(?:frame|slice|tile|patch)[-_ ]?\d")
_NUMBERED = re.compile(
    rf"((?:.*[-_. ])?(?:{_WORDS[Kind.PERSON]}|{_WORDS[Kind.RECORDING]})(?:[-_ ]?id)?[-_ ]?\d+)"
    r"[-_. ]+[^\W_]"
)


def kind_of_heading(heading: str) -> Kind:
    """`patient_id` and `Patient` name a person, and `patient_age` doesn't."""
    parts = _HEADING.fullmatch(key(heading))
    assert parts
    if (kind := _kind_of_word(parts[1])) != Kind.UNKNOWN:
        return Kind.BATCH if parts[1] == "image" else kind  # as in `original_image_id`
    last = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", heading.strip())[-1].lower()
    return Kind.BATCH if re.fullmatch(_ID, last) else Kind.UNKNOWN


def kind_of_name(name: str) -> Kind:
    """`clip3` is a recording. `clips` is not, since it has no number."""
    if is_date(name):
        return Kind.ATTRIBUTE
    numbered = re.findall(r"([a-z]+?)(?:[-_ ]?id)?(?:[-_ #]+[a-z]?)?\d", name.lower())
    kinds = {_kind_of_word(word) for word in numbered} - {Kind.UNKNOWN}
    return max(kinds, default=Kind.UNKNOWN)


def is_date(name: str) -> bool:
    return bool(_DATE.fullmatch(name))


def original_of(stem: str) -> tuple[str, bool]:
    """The name of the file that this one was made from, and whether the name says that it was."""
    shorter = stem = _ORIGINAL.sub("", stem.lower())
    while (rest := _ONE_CHANGE.sub("", shorter, count=1)) not in (shorter, ""):
        shorter = rest
    return shorter, shorter != stem


def recording_of(stem: str) -> str:
    """`clip3` for `clip3_frame0012`, `patient7` for `patient7_left`, and otherwise nothing."""
    found = _NUMBERED.match(stem.lower()) or _FRAME.match(stem.lower())
    return found[1] if found else ""


def _kind_of_word(word: str) -> Kind:
    return next((kind for kind, known in _WORDS.items() if re.fullmatch(known, word)), Kind.UNKNOWN)

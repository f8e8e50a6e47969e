"""From a request's body to the images in it: raw bytes, multipart files or base64 in JSON."""

import base64
import re
from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from python_multipart.multipart import MultipartParser, parse_options_header

from hpnet.errors import ImageError
from hpnet.schemas import MAX_BATCH, PRINTABLE
from hpnet_service.errors import InvalidRequest, invalid

MAX_REFERENCE = 256
Reference = Annotated[str, Field(max_length=MAX_REFERENCE, pattern=PRINTABLE)]

_BOM = b"\xef\xbb\xbf"
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s{0,64}\{")
_TOO_MANY = f"A request holds at most {MAX_BATCH} images. Send the rest in another."

M = TypeVar("M", bound=BaseModel)


@dataclass(slots=True)
class Upload:
    data: bytes | ImageError
    """The file exactly as the client had it, or why it can't be unpacked."""
    reference: str | None


class EncodedImage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    image: str = Field(description="Base64, or a data URI. Never a URL.")
    reference: Reference | None = None


class EncodedImages(BaseModel):
    model_config = ConfigDict(extra="forbid")

    images: list[str | EncodedImage] = Field(min_length=1, max_length=MAX_BATCH)


def is_raw(body: bytes) -> bool:
    """Told by content, since clients mislabel bodies. No image format starts like the others."""
    return not (body.startswith((b"--", b"\r\n--")) or _JSON.match(body))


def unpack(body: bytes, content_type: str, reference: str | None, many: bool) -> list[Upload]:
    if _JSON.match(body):
        given = parse(EncodedImages, body).images if many else [parse(EncodedImage, body)]
        return [
            Upload(from_base64(each), reference)
            if isinstance(each, str)
            else Upload(from_base64(each.image), each.reference or reference)
            for each in given
        ]
    uploads = _from_form(body, content_type, reference)
    if len(uploads) > 1 and not many:
        raise InvalidRequest(f"The form has {len(uploads)} files. Send several to /classify/batch.")
    return uploads


def parse(model: type[M], body: bytes) -> M:
    try:
        return model.model_validate_json(body.removeprefix(_BOM))
    except ValidationError as error:
        raise invalid(error.errors()) from None


def check_reference(text: str) -> str:
    if len(text) > MAX_REFERENCE or not re.fullmatch(PRINTABLE, text):
        raise InvalidRequest(
            f"A reference is text of at most {MAX_REFERENCE} characters, none a control character."
        )
    return text


def from_base64(text: str) -> bytes | ImageError:
    text = "".join(text.split())
    if text.startswith(("http:", "https:")):
        return ImageError("The server never fetches a URL. Send the image itself, in base64.")
    if text.startswith("data:"):
        text = text.partition(",")[2]
    text = text.rstrip("=")
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)
    except ValueError:
        return ImageError("The image is not valid base64.")


@dataclass(slots=True)
class _Part:
    headers: list[tuple[bytearray, bytearray]]
    chunks: list[bytes]

    @property
    def options(self) -> dict[bytes, bytes]:
        found = (value for name, value in self.headers if name.lower() == b"content-disposition")
        return parse_options_header(bytes(next(found, b"")))[1]


def _from_form(body: bytes, content_type: str, reference: str | None) -> list[Upload]:
    files, fields, references = [], [], []
    for part in _parts(body, content_type):
        options, data = part.options, b"".join(part.chunks)
        if options.get(b"name") == b"reference" and not options.get(b"filename"):
            references.append(check_reference(data.decode(errors="replace")))
        elif b"filename" in options:
            files.append(data)
        else:
            fields.append(data)
    files = files or fields  # some clients give a file no name
    if not files:
        raise InvalidRequest("The form holds no file. With curl: -F image=@photo.jpg")
    if len(files) > MAX_BATCH:
        raise InvalidRequest(_TOO_MANY)
    if references and len(references) != len(files):
        raise InvalidRequest("Give one `reference` field for each file, in the same order.")
    return [
        Upload(data, references[i] if references else reference) for i, data in enumerate(files)
    ]


def _parts(body: bytes, content_type: str) -> list[_Part]:
    """In memory. Starlette's form parser would spool each photo to disk and read it back."""
    parts: list[_Part] = []
    ended = []

    def begin() -> None:
        if len(parts) > 2 * MAX_BATCH:
            raise InvalidRequest(_TOO_MANY)
        parts.append(_Part([], []))

    try:
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise ValueError("no boundary")
        MultipartParser(
            boundary,
            {
                "on_part_begin": begin,
                "on_header_begin": lambda: parts[-1].headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, i, j: parts[-1].headers[-1][0].extend(data[i:j]),
                "on_header_value": lambda data, i, j: parts[-1].headers[-1][1].extend(data[i:j]),
                "on_part_data": lambda data, i, j: parts[-1].chunks.append(data[i:j]),
                "on_end": lambda: ended.append(True),
            },
        ).write(body)
    except ValueError:
        raise InvalidRequest(
            "The multipart body is malformed, or its Content-Type lacks the boundary. Let the "
            "HTTP library set that header."
        ) from None
    if not ended:
        raise InvalidRequest("The multipart body ends before its last boundary.")
    return parts

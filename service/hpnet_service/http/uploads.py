"""From a request's body to the images in it: raw bytes, multipart files or base64 in JSON."""

import base64
import math
import re
import string
from functools import partial
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from python_multipart.multipart import Field as FormField
from python_multipart.multipart import File, FormParser, parse_options_header

from hpnet.errors import ImageError
from hpnet.images.formats.signatures import identify
from hpnet.schemas import MAX_BATCH, MAX_REFERENCE, PRINTABLE
from hpnet_service.errors import InvalidRequest
from hpnet_service.http.documents import parse
from hpnet_service.upload import Upload

Reference = Annotated[str, Field(max_length=MAX_REFERENCE, pattern=PRINTABLE)]

_SPACE = string.whitespace.encode()
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s{0,64}\{")
_IN_MEMORY = {"MAX_MEMORY_FILE_SIZE": math.inf, "MAX_FIELD_SIZE": math.inf}
_BATCH_ADVICE = f'Send {{"images": [BASE64]}}, with at most {MAX_BATCH} encoded files.'
_TOO_MANY = f"A request holds at most {MAX_BATCH} images. Send the rest in another."


class EncodedImage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    image: str = Field(description="Base64, or a data URI. Never a URL.")
    reference: Reference | None = Field(
        default=None, description="The application's own id for the image."
    )


class EncodedImages(BaseModel):
    model_config = ConfigDict(extra="forbid")

    images: list[str | EncodedImage] = Field(
        min_length=1, max_length=MAX_BATCH, description="Each in base64, alone or with a reference."
    )


def unpack(body: bytes, content_type: str, reference: str | None, many: bool) -> list[Upload]:
    """The kind is told by content, since clients mislabel bodies. No image starts like a form."""
    if reference is not None:
        _check_reference(reference)
    if _JSON.match(body):
        given = (
            parse(EncodedImages, body, _BATCH_ADVICE).images
            if many
            else [parse(EncodedImage, body, 'Send {"image": BASE64}.')]
        )
        return [
            Upload(from_base64(each), reference)
            if isinstance(each, str)
            else Upload(from_base64(each.image), each.reference or reference)
            for each in given
        ]
    if not body.startswith((b"--", b"\r\n--")):
        if many:
            raise InvalidRequest('Send multipart files, or JSON {"images": [BASE64]}.')
        return [Upload(body, reference)]
    uploads = _from_form(body, content_type, reference)
    if len(uploads) > 1 and not many:
        raise InvalidRequest(f"The form has {len(uploads)} files. Send several to /classify/batch.")
    return uploads


def _check_reference(text: str) -> str:
    if len(text) > MAX_REFERENCE or not re.fullmatch(PRINTABLE, text):
        raise InvalidRequest(
            f"A reference is text of at most {MAX_REFERENCE} characters, with no control "
            "character, line separator or override of direction."
        )
    return text


def from_base64(text: str | bytes) -> bytes | ImageError:
    data = (text.encode() if isinstance(text, str) else text).translate(None, _SPACE)
    if data.startswith((b"http:", b"https:")):
        return ImageError("The server never fetches a URL. Send the image itself, in base64.")
    if data.startswith(b"data:"):
        data = data.partition(b",")[2]
    data = data.rstrip(b"=")
    data += b"=" * (-len(data) % 4)
    try:
        return base64.b64decode(data, b"-_", validate=True)
    except ValueError:
        return ImageError("The image is not valid base64.")


def _image_in(field: bytes) -> bytes | None:
    """The image that a form's field holds, as it is or in base64."""
    if _is_image(field):
        return field
    data = from_base64(field)
    return data if isinstance(data, bytes) and _is_image(data) else None


def _is_image(data: bytes) -> bool:
    try:
        return bool(identify(data))
    except ImageError:
        return False


def _from_form(body: bytes, content_type: str, reference: str | None) -> list[Upload]:
    """Starlette's parser would read a file without a name as text, and spool large ones to disk."""
    parts: list[tuple[bytes | None, bytes]] = []  # each with its name, unless it is a file
    of_images: set[bytes | None] = {None}
    references: list[str] = []
    ended: list[bool] = []

    def take(part: File | FormField) -> None:
        if len(parts) + len(references) > 2 * MAX_BATCH:
            raise InvalidRequest(_TOO_MANY)
        if isinstance(part, File):
            part.file_object.seek(0)
            parts.append((None, part.file_object.read()))
        elif part.field_name == b"reference":
            references.append(_check_reference((part.value or b"").decode(errors="replace")))
        else:
            if image := _image_in(part.value or b""):
                of_images.add(part.field_name)
            parts.append((part.field_name, image or part.value or b""))

    try:
        boundary = parse_options_header(content_type)[1].get(b"boundary") or None
        end = partial(ended.append, True)
        FormParser("multipart/form-data", take, take, end, boundary, config=_IN_MEMORY).write(body)
    except ValueError:
        raise InvalidRequest(
            "The multipart body is malformed, a part has no field name, or the Content-Type lacks "
            "the boundary. Let the HTTP library set that header."
        ) from None
    if not ended:
        raise InvalidRequest("The multipart body ends before its last boundary.")
    # Some clients give a file no name. A damaged one keeps its place among those of its field.
    files = [data for name, data in parts if name in of_images]
    files = files or [data for name, data in parts if name == b"image" or len(parts) == 1]
    if not files:
        raise InvalidRequest("The form holds no file. With curl: -F image=@photo.jpg")
    if len(files) > MAX_BATCH:
        raise InvalidRequest(_TOO_MANY)
    if references and len(references) != len(files):
        raise InvalidRequest("Give one `reference` field for each file, in the same order.")
    return [
        Upload(data, references[i] if references else reference) for i, data in enumerate(files)
    ]

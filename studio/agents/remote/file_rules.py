"""Which files a provider's model takes: what is known beforehand, and what its refusals say."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from pydantic_ai.models import Model

from studio.agents.exchange import PDF, Attachment, Request
from studio.agents.failures import FILE_REFUSED, FileRefused, ModelError
from studio.errors import StudioError

MB = 2**20


@dataclass(frozen=True)
class _Rules:
    """Where a limit differs between a provider's models, this has the highest."""

    takes_pdfs: bool = True
    takes_addresses: bool = True  # of images; otherwise the server refuses one, or pydantic-ai downloads it
    pdf_bytes: float = inf  # each
    pages: float = inf  # in one request
    sent_bytes: float = inf  # in one request, as base64


_RULES = {  # by the provider's id
    "openai": _Rules(pdf_bytes=50 * MB),
    "anthropic": _Rules(pages=600, sent_bytes=32 * MB),
    "google": _Rules(takes_addresses=False, pdf_bytes=50 * MB, pages=1000, sent_bytes=100 * MB),
    "aws": _Rules(takes_addresses=False),
    "ollama": _Rules(takes_pdfs=False, takes_addresses=False),
    "lmstudio": _Rules(takes_pdfs=False, takes_addresses=False),
    "llamacpp": _Rules(takes_pdfs=False),
}
_NO_PDFS = "Get the text with an `extract` node, or use a model that reads PDFs."
_NO_IMAGES = "Use a model that sees images."
_SMALLER = "Send less at a time, or get the text with an `extract` node."

# Servers each word these in their own way. Some answer with 500 or 404.
_ABOUT_FILES = re.compile(
    r"(?<![a-z])(images?|files?|pdfs?|documents?|vision|multi-?modal|mmproj|media|mime)(?![a-z])"
    r"|invalid message format|content(\[\d*\])?[ ._]?(type|part|must be|should be)",
    re.IGNORECASE,
)
_MAY_BE_ABOUT_FILES = ("refused", "unavailable", "unknown_model", "failed")


def check_files(model: Model, provider: str, request: Request) -> None:
    """Refuse what the model is known not to take. pydantic-ai would send some of it, and drop some."""
    # Vertex AI has Gemini's id, but higher limits, which differ by model.
    rules = _Rules() if model.system == "google-cloud" else _RULES.get(provider, _Rules())
    profile = model.profile
    pdfs = [each for each in request.media if each.media_type == PDF]
    images = [each for each in request.media if each.media_type != PDF]

    def refuse(files: list[Attachment], why: str, advice: str, *others: str) -> None:
        if files or others:
            names = _names(*(each.file["name"] for each in files), *others)
            raise FileRefused(f'The model "{model.model_name}" cannot take {names}: {why}. {advice}', files)

    documents = profile.get("supported_document_media_types", (PDF,))
    if not (rules.takes_pdfs and profile.get("supports_document_input", True) and PDF in documents):
        refuse(pdfs, f"PDFs cannot be sent to it through {provider}", _NO_PDFS)
    if not profile.get("supports_image_input", True):
        refuse(images, "it does not see images", _NO_IMAGES, *request.links)
    if (types := profile.get("supported_image_media_types")) is not None:
        others = [each for each in images if each.media_type not in types]
        refuse(others, "it does not read images in that format", "Save the image as a PNG or a JPEG.")
    if not rules.takes_addresses or model.system in ("google", "google-cloud", "bedrock"):
        advice = "Download the image with an `http` node, and attach the file."
        refuse([], f"{provider} does not fetch an image from its address", advice, *request.links)
    large = [each for each in pdfs if len(each.data) > rules.pdf_bytes]
    refuse(large, f"{provider} takes a PDF of at most {rules.pdf_bytes / MB:g} MB", _SMALLER)
    if (pages := sum(each.pages for each in pdfs)) > rules.pages:
        refuse(pdfs, f"that is {pages:,} pages, and {provider} takes at most {rules.pages:,}", _SMALLER)
    if (size := sum(len(each.data) for each in request.media) * 4 / 3) > rules.sent_bytes:
        why = f"as sent that is {size / MB:.1f} MB, and {provider} takes at most {rules.sent_bytes / MB:g} MB"
        refuse(request.media, why, _SMALLER)


def blaming_files(error: StudioError, model: str, request: Request) -> StudioError:
    """A provider's refusal in plain words, if it is about the request's files."""
    if not isinstance(error, ModelError) or not (request.media or request.links):
        return error
    names = _names(*(each.file["name"] for each in request.media), *request.links)
    is_large = error.status == 413 and error.outcome == "refused"
    if is_large or (error.outcome in _MAY_BE_ABOUT_FILES and _is_about_files(error, model)):
        said = f"HTTP {error.status}: {error.reported}" if error.status else error.reported
        advice = _SMALLER if is_large else " ".join(_advice(request))
        message = f'The model "{model}" did not take {names}. {advice} ({said})'
        return ModelError(message, FILE_REFUSED, refused=error.refused, usage=error.usage)
    if error.outcome in ("too_long", "refused"):
        error.args = (f"{error} The request held {names}.",)
    return error


def _is_about_files(error: ModelError, model: str) -> bool:
    is_about_request = error.status in (None, 400, 404, 415, 422, 500, 501)
    return is_about_request and _ABOUT_FILES.search(error.reported.replace(model, "")) is not None


def _advice(request: Request) -> Iterator[str]:
    if any(each.media_type == PDF for each in request.media):
        yield _NO_PDFS
    if request.links or any(each.media_type != PDF for each in request.media):
        yield _NO_IMAGES


def _names(*names: str) -> str:
    shown = [f'"{name[:200]}"' for name in dict.fromkeys(names)]
    *first, last = shown if len(shown) <= 4 else [*shown[:3], f"{len(shown) - 3} more files"]
    return f"{', '.join(first)} and {last}" if first else last

"""A request in the form that one provider's model takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast
from urllib.parse import urlsplit

from pydantic_ai.messages import InstructionPart, ModelMessage
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from studio.agents.exchange import Request, ToolSpec, as_text
from studio.agents.remote import wire
from studio.agents.remote.open_objects import has_open_object, kept_open
from studio.agents.remote.providers import PROVIDERS
from studio.agents.remote.sdks import OPENAI_HOST
from studio.errors import AgentError, did_you_mean

_SETTING_PREFIXES = tuple(f"{prefix.replace('-', '_')}_" for prefix in PROVIDERS)
_FINAL_REPLY = (
    "Call tools as you need them. Your final reply must be only JSON that fits this schema, "
    "with no other text:\n\n"
)


@dataclass(frozen=True)
class Shaped:
    settings: ModelSettings
    messages: list[ModelMessage]
    parameters: ModelRequestParameters


def shape(model: Model, request: Request, settings: Mapping[str, Any]) -> Shaped:
    checked = _checked(settings, model)
    if request.tools:
        _check_reasoning_with_tools(model, settings)
    extra_body = settings.get("extra_body")
    prefills = isinstance(extra_body, Mapping) and bool(extra_body.get("continue_final_message"))  # vLLM's
    messages = wire.to_messages(
        request, refuses_blanks=_is_claude(model), prefills=prefills or request.prefills
    )
    return Shaped(checked, messages, _parameters(model, request, checked))


def _is_claude(model: Model) -> bool:
    return model.system in ("anthropic", "bedrock") or "claude" in model.model_name.lower()


def _parameters(model: Model, request: Request, settings: ModelSettings) -> ModelRequestParameters:
    instructions = [InstructionPart(content=request.system)] if request.system else []
    plain = ModelRequestParameters(
        function_tools=list(map(_tool, request.tools)), instruction_parts=instructions
    )
    if request.schema is None:
        return plain
    schema = kept_open(wire.as_object(request.schema))
    if request.tools and not _enforces_schema_beside_tools(model):
        # Not pydantic-ai's prompted mode, which asks for a JSON object, and so forbids tool calls as well.
        asked = InstructionPart(content=_FINAL_REPLY + as_text(schema))
        return replace(plain, instruction_parts=[*instructions, asked])
    native = replace(plain, output_mode="native", output_object=OutputObjectDefinition(schema, name="reply"))
    return native if _can_enforce(model, native, settings) else replace(native, output_mode="prompted")


def _tool(tool: ToolSpec) -> ToolDefinition:
    schema = kept_open(tool.parameters) if tool.parameters.get("properties") else tool.parameters
    return ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=schema)


def _enforces_schema_beside_tools(model: Model) -> bool:
    """Most servers hold all of the output to the schema, and then the model cannot call a tool."""
    if model.system == "azure":
        return bool(model.model_name.startswith("gpt-") and not model.model_name.startswith("gpt-oss"))
    at_openai = urlsplit(model.base_url or "").hostname == OPENAI_HOST
    return at_openai or model.system in ("anthropic", "xai")


def _can_enforce(model: Model, native: ModelRequestParameters, settings: ModelSettings) -> bool:
    """Whether the provider can hold the reply to the schema as it was written."""
    assert native.output_object is not None
    is_open = has_open_object(native.output_object.json_schema)
    if not model.profile.get("supports_json_schema_output") or (is_open and _is_claude(model)):
        return False
    try:
        sent = model.prepare_request(settings, native)[1].output_object
    except Exception:  # the schema is beyond its strict mode; any other fault shows again in the request
        return False
    return not is_open or (sent is not None and has_open_object(sent.json_schema))


def _check_reasoning_with_tools(model: Model, settings: Mapping[str, Any]) -> None:
    """pydantic-ai refuses this too, but with the error of a request that went out."""
    profile = model.profile
    if not profile.get("openai_chat_function_tools_require_reasoning_off"):
        return
    from pydantic_ai.models.openai import OpenAIChatModel

    if effort := settings.get("openai_reasoning_effort"):
        reasons = effort != "none"
    else:
        thinking = settings.get("thinking", profile.get("thinking_enabled_by_default"))
        reasons = bool(thinking or profile.get("thinking_always_enabled"))
    if reasons and isinstance(model, OpenAIChatModel):
        raise AgentError(
            f'Over Chat Completions, "{model.model_name}" takes no tools while it reasons. '
            f'Use "openai-responses:{model.model_name}", if the server has the Responses API.'
        )


def _checked(settings: Mapping[str, Any], model: Model) -> ModelSettings:
    """Refuse unknown settings, which pydantic-ai would ignore, so that a typo is noticed."""
    known = ModelSettings.__optional_keys__
    for name in settings:
        if name == "max_retries":
            raise AgentError("`max_retries` would hide requests from the ledger. Give the node a `retry`.")
        if name not in known and not name.startswith((*_SETTING_PREFIXES, f"{model.system}_")):
            raise AgentError(
                f'"{name}" is not a model setting.{did_you_mean(name, known)} '
                "Fields that only your server knows go under `extra_body`."
            )
    once = {} if "max_retries" in model.unsupported_settings else {"max_retries": 0}
    return cast(ModelSettings, {**settings, **once})

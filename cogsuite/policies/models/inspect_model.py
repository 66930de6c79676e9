"""`inspect:PROVIDER/MODEL`: any model that Inspect knows."""

from pydantic import ValidationError

from cogsuite.base.errors import needs_extra
from cogsuite.core.config import Config, explain
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.language.text import cap, printable, without_login
from cogsuite.policies.models.completion import Completion
from cogsuite.policies.models.keys import named_key
from cogsuite.policies.models.model import Model
from cogsuite.policies.models.remote import MAX_QUOTED, is_passing
from cogsuite.policies.policy import Answer, Question

with needs_extra("inspect"):
    from inspect_ai.model import (
        ChatMessage,
        ChatMessageSystem,
        ChatMessageUser,
        ContentReasoning,
        GenerateConfig,
        ModelOutput,
        get_model,
    )


class InspectModel(Model):
    """Its options, and its limit of tokens, are Inspect's. The turn loop makes the retries."""

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        super().__init__(argument, game, config)
        name = self.name
        given = name.model_dump(include={"max_tokens", "temperature"}, exclude_none=True) | (
            name.parameters or {}
        )
        # Inspect would send the provider's own key to any server that is named.
        self._key = named_key(name.key_env) if name.key_env else "none" if name.url else None
        try:
            options = GenerateConfig(**{"max_retries": 0, **given})
            self.model = get_model(
                name.model, config=options, base_url=name.url, api_key=self._key, memoize=False
            )
        except ValidationError as error:
            raise ValueError(f"bad model policy ({explain(error)})") from None
        except Exception as error:  # each provider has its own, for a missing key or package
            raise ValueError(f"Inspect cannot load {name.model}: {self._told(error)}") from None
        self.url = self.model.api.base_url or ""

    def takes(self, parameter: str) -> bool:
        return parameter in GenerateConfig.model_fields and parameter != "extra_headers"

    def identity(self, question: Question) -> Json:
        return super().identity(question) | {"server": without_login(self.url)}

    async def answer(self, question: Question) -> Answer:
        evidence, options = (
            question.evidence,
            self.model.config.model_dump(mode="json", exclude_none=True),
        )
        evidence["request"] = {
            "model": self.name.model,
            "messages": self.messages(question),
            **options,
        }
        try:
            output = await self.model.generate(as_chat(self.messages(question)))
        except Exception as error:
            cause = _providers_error(error)
            status = evidence["status"] = getattr(cause, "status_code", None)
            may_pass = status is None or is_passing(status)
            failure = f"the provider failed: {self._told(cause)}"
            return Answer(failure=failure, retry_after=0.0 if may_pass else None)
        evidence.update(
            model=output.model, stop_reason=output.stop_reason if output.choices else None
        )
        return as_answer(output)

    def _told(self, error: BaseException) -> str:
        message = without_login(getattr(error, "provider_message", None) or str(error))
        if self.name.key_env and self._key:
            message = message.replace(self._key, "(the key)")
        return cap(printable(message), MAX_QUOTED) or type(error).__name__


def _providers_error(error: BaseException) -> BaseException:
    """Inspect wraps one that it might have retried."""
    while not hasattr(error, "status_code") and (inner := error.__cause__ or error.__context__):
        error = inner
    return error


def as_chat(messages: list[dict[str, str]]) -> list[ChatMessage]:
    kinds = {"system": ChatMessageSystem, "user": ChatMessageUser}
    return [kinds[each["role"]](content=each["content"]) for each in messages]


def as_answer(output: ModelOutput) -> Answer:
    if not output.choices:
        return Answer(failure="the response is no completion")
    message = output.message
    counts: list[int] = []
    if usage := output.usage:
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        counts = [usage.input_tokens + cached, usage.output_tokens, usage.total_tokens]
    thinking = "".join(each.text for each in message.content if isinstance(each, ContentReasoning))
    parts = ["reasoning"] * bool(thinking) + ["tool_calls"] * bool(message.tool_calls)
    return Completion(output.completion, output.stop_reason, thinking, parts, *counts).answer()

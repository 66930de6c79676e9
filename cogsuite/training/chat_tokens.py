"""Chats as a local model reads them, the same in training and in play."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from jinja2 import TemplateError

from cogsuite.base.errors import brief, needs_extra
from cogsuite.core.episode import Json
from cogsuite.policies.policy import Answer
from cogsuite.training.model_files import ModelFiles

with needs_extra("llm"):
    from transformers import AutoTokenizer
    from trl.chat_template_utils import get_chat_template_end_of_turn_token_id

Chat = list[dict[str, str]]
TEMPLATE_OPTIONS = "chat_template_kwargs"
_KEPT_STOPS = "stop_token_ids"


class ChatTokenizer:
    """The template's options are written into it, so that whatever saves it keeps them."""

    def __init__(self, model: str, template_options: Json | None = None, **options: Any) -> None:
        self.files = ModelFiles(model)
        holder = self.files.with_tokenizer
        self.tokenizer: Any = AutoTokenizer.from_pretrained(
            holder.source, revision=holder.revision, trust_remote_code=False, **options
        )
        if not self.tokenizer.chat_template:
            raise ValueError(f"{model} has no chat template; use an instruction model")
        if template_options is not None:
            self._set_defaults(template_options)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        added = self.tokenizer.added_tokens_decoder.values()
        # Some tokenizers do not call all their markup special, such as <think> and <tool_call>.
        marks = {each.content for each in added if each.special or each.content.startswith("<")}
        marks.add(self.tokenizer.eos_token)
        self._marks = re.compile("|".join(map(re.escape, sorted(marks))))
        self._has_system_role = self._shows_system_message()
        self.stops = self._stop_tokens()
        # What the template writes just before a reply, which may open a thought.
        self.opening = self._text([{"role": "user", "content": "Go."}], True).rpartition("Go.")[2]

    def as_text(self, messages: Sequence[Mapping[str, str]]) -> Chat:
        """A space in each control token keeps a player's words from becoming one.

        For a template with no system role, that message opens the user's.
        """
        if not self._has_system_role and messages and messages[0]["role"] == "system":
            system, user, *rest = messages
            messages = [{**user, "content": f"{system['content']}\n\n{user['content']}"}, *rest]
        return [{**each, "content": self._marks.sub(_spaced, each["content"])} for each in messages]

    def prompts(self, chats: Sequence[Chat]) -> list[list[int]]:
        """The tokens that the model reads before each reply, for chats from `as_text`."""
        read = self.tokenizer.apply_chat_template(chats, add_generation_prompt=True)
        return list(read["input_ids"])

    def answer(self, written: Sequence[int]) -> Answer:
        """A reply ends at its first stop token. One with none was cut off."""
        reply = list(takewhile(lambda token: token not in self.stops, written))
        # Special tokens stay, since some models mark their thinking with them.
        text = self.tokenizer.decode(reply)
        return Answer(text, output_tokens=len(reply), cut_off=len(reply) == len(written))

    def example(self, prompt: Chat, completion: Chat) -> Json:
        """A row to learn from, in which the reply follows the very tokens that it would in play.

        Many templates open a finished turn in another way, such as without its thinking.
        """
        asked, whole = self._text(prompt, True), self._text([*prompt, *completion], False)
        read, tokens = self.tokenizer([asked, whole], add_special_tokens=False)["input_ids"]
        if tokens[: len(read)] != read:
            reply = completion[0]["content"].strip()
            rest = whole[len(asked) if whole.startswith(asked) else whole.rindex(reply) :]
            tokens = read + self.tokenizer.encode(rest, add_special_tokens=False)
        learned = [0] * len(read) + [1] * (len(tokens) - len(read))
        return {"input_ids": tokens, "completion_mask": learned}

    def _text(self, chat: Chat, awaits_reply: bool) -> str:
        render = self.tokenizer.apply_chat_template
        return str(render(chat, add_generation_prompt=awaits_reply, tokenize=False))

    def _set_defaults(self, options: Json) -> None:
        if not isinstance(options, dict):
            raise ValueError(f"{TEMPLATE_OPTIONS} holds options, so write {TEMPLATE_OPTIONS}.NAME=")
        template, stored = self.tokenizer.get_chat_template(), self.tokenizer.chat_template
        for name, value in sorted(options.items()):
            if not (name.isidentifier() and re.search(rf"\b{name}\b", template)):
                raise ValueError(
                    f"the chat template of {self.files.source} has no option {brief(name)}"
                )
            # As text, Python's spelling of false would count as true.
            literal = value if value in ("True", "False") else repr(value)
            line = f"{{% set {name} = {name} if {name} is defined else {literal} %}}\n"
            template = line + template.replace(line, "")
        named = isinstance(stored, dict)
        self.tokenizer.chat_template = stored | {"default": template} if named else template

    def _stop_tokens(self) -> list[int]:
        """Models name them in different places, and often not all in one."""
        kept = self.tokenizer.init_kwargs
        named = {*self.files.stop_tokens(), *kept.get(_KEPT_STOPS, ()), self.tokenizer.eos_token_id}
        named.add(get_chat_template_end_of_turn_token_id(self.tokenizer))
        stops = sorted(named - {None})
        if self.files.base:  # an adapter is saved with a tokenizer, and with no other settings
            kept[_KEPT_STOPS] = stops
        return stops

    def _shows_system_message(self) -> bool:
        """Some templates refuse one, and others drop it in silence."""
        chat = [{"role": "system", "content": "The rules."}, {"role": "user", "content": "Go."}]
        try:
            return "The rules." in self._text(chat, False)
        except TemplateError:
            return False


def _spaced(mark: re.Match[str]) -> str:
    return f"{mark[0][0]} {mark[0][1:]}"

"""From pictures and texts to the tokens that a chat model expects."""

import copy
import re
import threading
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Any

from PIL import Image

from deixis.core.errors import ModelError
from deixis.imaging import views
from deixis.models.protocol import Turn

_PROMPT, _ANSWER = "DEIXISPROMPT", "DEIXISANSWER"
_SLOTS = re.compile(f"{_PROMPT}|{_ANSWER}")
_TILING_SWITCHES = ("do_image_splitting", "crop_to_patches")
_CLASS_TOKENS = {"clip_vision_model": 1, "siglip_vision_model": 0}


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of the common prefix."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second)))  # noqa: B905


def _with_patch_size(processor: Any, config: Any) -> Any:
    """Older LLaVA checkpoints do not tell their processor how many tokens a picture takes."""
    if getattr(processor, "patch_size", "not needed") is not None:
        return processor
    if (tower := config.vision_config).model_type not in _CLASS_TOKENS:
        raise ModelError(
            "this model's processor has no patch_size; add patch_size, num_additional_image_tokens "
            "and vision_feature_select_strategy to its processor_config.json"
        )
    processor = copy.copy(processor)  # It may be the caller's own.
    processor.patch_size = tower.patch_size
    processor.num_additional_image_tokens = _CLASS_TOKENS[tower.model_type]
    # ViP-LLaVA has no such setting, and always drops the first token.
    strategy = getattr(config, "vision_feature_select_strategy", "default")
    processor.vision_feature_select_strategy = strategy
    return processor


class Chat:
    """Splits every conversation into a head, which ends with the picture, and a tail of text.

    The head depends on the picture alone and the tail on the words alone, so a cached head
    serves any prompt and one tail serves any view.
    """

    def __init__(self, processor: Any, config: Any) -> None:
        self._processor = processor = _with_patch_size(processor, config)
        image_token_id = config.image_token_id
        self._lock = threading.Lock()  # A tokenizer changes its own settings at each call.
        self._tokenizer = tokenizer = processor.tokenizer
        asked = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _PROMPT}]}
        answered = {"role": "assistant", "content": [{"type": "text", "text": _ANSWER}]}
        # A thinking model's first token would be no answer. transformers hands a keyword to the
        # template if that has such a variable, and warns of it otherwise.
        thinks = "enable_thinking" in str(processor.chat_template)
        direct = {"enable_thinking": False} if thinks else {}
        self._asked = processor.apply_chat_template([asked], add_generation_prompt=True, **direct)
        self._answered = processor.apply_chat_template(
            [asked, answered], continue_final_message=True, **direct
        )
        # A template that writes its own BOS must not get a second from the tokenizer.
        self._add_special = not self._asked.startswith(tokenizer.bos_token or "\0")
        controls = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        controls.append(tokenizer.convert_ids_to_tokens(image_token_id))
        self._controls = re.compile("|".join(re.escape(c) for c in controls if len(c) > 1))

        pictures = processor.image_processor
        self._tiling = [name for name in _TILING_SWITCHES if hasattr(pictures, name)]
        # A centre crop can cut off the box. Processors with a grid crop only their own tiles.
        self._pad = bool(getattr(pictures, "do_center_crop", False)) and not hasattr(
            pictures, "image_grid_pinpoints"
        )

        written = self._ids(self._asked)
        expanded = self._process(Image.new("RGB", (224, 224)), False)["input_ids"][0].tolist()
        after_picture = expanded[::-1].index(image_token_id)
        self._tail_length = min(shared_length(written[::-1], expanded[::-1]), after_picture)
        self._head_length = len(written) - self._tail_length
        if _PROMPT not in self.decode(written[self._head_length :]):
            raise ModelError(
                "this model's chat template does not put the picture before the prompt, "
                "so its views cannot be cached; choose another with `model`"
            )

    @property
    def tiles_stand_alone(self) -> bool:
        """Whether a detailed picture's features are those of its tiles, one after the other."""
        return bool(self._tiling)

    def head(self, image: Image.Image, detail: bool = False, **options: Any) -> dict[str, Any]:
        """The processor's tensors for a picture, cut off where the text begins."""
        inputs = self._process(image, detail, **options)
        per_token = {"input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids"}
        return {
            name: value[:, : -self._tail_length] if name in per_token else value
            for name, value in inputs.items()
        }

    def tail(self, turn: Turn) -> tuple[list[int], list[int]]:
        """The tokens that follow the head: those of prompt and stem, and those of the text.

        Prompt and answer are tokenized together and split at their common prefix, since a word
        tokenizes differently alone than after a space.
        """
        context = self._tail(turn.prompt, turn.stem)
        if not turn.text:
            return context, []
        full = self._tail(turn.prompt, f"{turn.stem} {turn.text}")
        split = shared_length(context, full)
        return full[:split], full[split:]

    def decode(self, tokens: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        with self._lock:
            return str(self._tokenizer.decode(tokens, **options))

    def settled(self, tokens: Sequence[int]) -> str:
        """`decode`, without a last character whose bytes have not all come yet."""
        return self.decode(tokens).rstrip("\ufffd")

    def pieces(self, turn: Turn) -> list[str]:
        """What each token of the text adds to it. A character goes to the token that ends it."""
        context, text = self.tail(turn)
        # Some tokenizers drop the space before the first word that they decode.
        tokens = [*context[-1:], *text]
        ends = [len(self.settled(tokens[: count + 1])) for count in range(len(tokens))]
        written = self.decode(tokens)
        return [written[start:end] for start, end in pairwise([*ends[:-1], len(written)])]

    def _tail(self, prompt: str, answer: str) -> list[int]:
        words = {_PROMPT: self._as_text(prompt), _ANSWER: self._as_text(answer)}
        frame = self._answered if words[_ANSWER] else self._asked
        return self._ids(_SLOTS.sub(lambda slot: words[slot[0]], frame))[self._head_length :]

    def _as_text(self, text: str) -> str:
        """Break up control tokens such as `<image>`, so that a user's text stays text."""
        return self._controls.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text.strip())

    def _ids(self, text: str) -> list[int]:
        with self._lock:
            return list(self._tokenizer(text, add_special_tokens=self._add_special)["input_ids"])

    def _process(self, image: Image.Image, detail: bool, **options: Any) -> dict[str, Any]:
        with self._lock:
            inputs = self._processor(
                text=[self._asked],
                images=[[views.square(image) if self._pad else image]],
                add_special_tokens=self._add_special,
                return_tensors="pt",
                **dict.fromkeys(self._tiling, detail),
                **options,
            )
        return dict(inputs)

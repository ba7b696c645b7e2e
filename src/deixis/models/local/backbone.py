"""The three things asked of a transformers VLM: encode pictures, prefill them, extend the rows."""

import inspect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from transformers import Cache, DynamicCache
from transformers.cache_utils import DynamicLayer

from deixis.core.errors import ModelError
from deixis.core.stopping import stop_if_abandoned
from deixis.models.hardware import Budget
from deixis.models.local.batches import (
    batches,
    cache_bytes,
    cache_rows,
    cache_start,
    join_caches,
    join_features,
    split_features,
    tensor_bytes,
)
from deixis.models.local.chat import Chat, shared_length
from deixis.models.local.tiles import Tiles, later_tiles

Head = dict[str, torch.Tensor]
"""What `Chat.head` makes of a picture."""

_TOWER_INTERNALS = {"last_hidden_state", "hidden_states", "attentions"}


@dataclass(frozen=True, eq=False)
class View:
    """One picture after the vision tower, with the tokens that lead up to the prompt."""

    features: Any = field(repr=False)
    tokens: dict[str, torch.Tensor] = field(repr=False)
    """`input_ids` and any token types, each of shape (1, length)."""
    positions: torch.Tensor = field(repr=False)
    """(1, length), or (3, 1, length) where the model has a position for each axis."""
    tiles: tuple[bytes, ...] = field(default=(), repr=False)
    """A digest of each, where a picture's features are those of its tiles."""
    key: int = field(default_factory=itertools.count().__next__)

    @property
    def length(self) -> int:
        return self.positions.shape[-1]

    @property
    def nbytes(self) -> int:
        return tensor_bytes(self.features)


@dataclass
class Rows:
    """A batch of sequences under way. Extending it changes it."""

    cache: Cache
    mask: torch.Tensor
    """(rows, cached tokens): False at padding."""
    position: torch.Tensor
    """(rows, 1): the position of each row's next token."""

    def fork(self, rows: Sequence[int]) -> "Rows":
        return Rows(cache_rows(self.cache, rows), self.mask[list(rows)], self.position[list(rows)])


class _Prefilled:
    """The keys and values of the latest views, within a bound, and no longer than a view lives."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._held = WeakKeyDictionary[View, tuple[Cache, int]]()

    def get(self, view: View) -> Cache | None:
        if (held := self._held.pop(view, None)) is None:
            return None
        self._held[view] = held
        return held[0]

    def most_alike(self, view: View) -> tuple[int, Cache | None]:
        """The most leading tiles that a held view of the same layout shares, and its cache."""
        shared = (
            (shared_length(other.tiles, view.tiles[:-1]), cache)
            for other, (cache, _) in self._held.items()
            if torch.equal(other.tokens["input_ids"], view.tokens["input_ids"])
        )
        return max(shared, key=lambda pair: pair[0], default=(0, None))

    def put(self, view: View, cache: Cache) -> None:
        self._held[view] = cache, cache_bytes(cache)
        excess = sum(size for _, size in self._held.values()) - self._max_bytes
        for oldest in list(self._held):
            if excess > 0:
                excess -= self._held.pop(oldest)[1]


class Backbone:
    """Drives every family alike. Positions are always passed, so no state hides in the model."""

    def __init__(self, model: Any, processor: Any, budget: Budget) -> None:
        if "mm_encoder_outputs" not in inspect.signature(model.forward).parameters or (
            model.config.is_encoder_decoder
        ):
            raise ModelError(
                f"{type(model).__name__} is not a decoder-only vision-language model that takes "
                "encoded pictures; choose another with `model`"
            )
        self.model = model
        self.chat = Chat(processor, model.config)
        self.device: torch.device = model.device
        layers = DynamicCache(config=model.config).layers
        # Sliding windows and recurrent layers count slots, not positions, so masks can hide
        # neither padding nor other texts from them.
        self.maskable = all(type(layer) is DynamicLayer for layer in layers) and (
            model.config.get_text_config()._attn_implementation in ("sdpa", "eager")
        )
        self.keep_within(budget)

    def keep_within(self, budget: Budget) -> None:
        """Take on new bounds, and forget what is cached."""
        self.budget = budget
        self._prefilled = _Prefilled(budget.cache_bytes)
        self._tiles = Tiles(budget.view_bytes // 4)

    def encode(self, heads: Sequence[Head], detail: bool) -> list[View]:
        """Run the vision tower, in batches of equal shape so that nothing is padded."""

        def shape(index: int) -> tuple[torch.Size, ...]:
            return tuple(value.shape for value in heads[index].values())

        found: dict[int, View] = {}
        for batch in batches(
            range(len(heads)), shape, lambda _: 1 if detail else self.budget.images
        ):
            found.update(zip(batch, self._encode([heads[i] for i in batch], detail), strict=True))
        return [found[index] for index in range(len(heads))]

    def start(self, views: Sequence[View]) -> Rows:
        """A row for each view (all of one length), ready for the prompt's first token."""
        caches = {view: self._prefilled.get(view) for view in views}
        missing = [view for view, cache in caches.items() if cache is None]
        for batch in batches(missing, lambda _: 0, lambda v: self.budget.tokens // v.length):
            caches.update(zip(batch, self._prefill(batch), strict=True))
        return Rows(
            join_caches([cache for view in views if (cache := caches[view]) is not None]),
            torch.ones(len(views), views[0].length, dtype=torch.bool, device=self.device),
            torch.stack([view.positions.max()[None] + 1 for view in views]),
        )

    def extend(
        self, rows: Rows, tokens: Sequence[Sequence[int]], keep: int | torch.Tensor = 1
    ) -> torch.Tensor:
        """Append tokens to each row, and return the logits at `keep` (by default the last).

        Lists of unequal length are padded on the left, which needs `maskable`.
        """
        width = max(map(len, tokens))
        ids = self.tensor([[row[0]] * (width - len(row)) + list(row) for row in tokens])
        real = self.tensor([[False] * (width - len(row)) + [True] * len(row) for row in tokens])
        positions = rows.position + (real.cumsum(1) - 1).clamp(min=0)
        rows.mask = torch.cat([rows.mask, real], dim=1)
        rows.position = positions[:, -1:] + 1
        return self._logits(rows.cache, ids, rows.mask, positions, keep)

    def extend_packed(
        self, rows: Rows, tokens: Sequence[Sequence[int]], visible: torch.Tensor, keep: torch.Tensor
    ) -> torch.Tensor:
        """Append a tree of tokens to each row, which uses the rows up. Needs `maskable`.

        `visible[row, i, j]` says that token j is token i or one of its ancestors.
        """
        dtype = self.model.dtype
        seen = torch.cat([rows.mask[:, None].expand(-1, visible.shape[1], -1), visible], dim=2)
        mask = torch.zeros_like(seen, dtype=dtype).masked_fill(~seen, torch.finfo(dtype).min)
        positions = rows.position + visible.sum(2) - 1
        return self._logits(rows.cache, self.tensor(tokens), mask[:, None], positions, keep)

    def tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, device=self.device)

    def _logits(
        self,
        cache: Cache,
        ids: torch.Tensor,
        mask: torch.Tensor,
        positions: torch.Tensor,
        keep: int | torch.Tensor,
    ) -> torch.Tensor:
        stop_if_abandoned()
        output = self.model(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            cache=cache,
            use_cache=True,
            logits_to_keep=keep,
        )
        logits: torch.Tensor = output.logits
        return logits.float()

    def _encode(self, heads: Sequence[Head], detail: bool) -> list[View]:
        stop_if_abandoned()
        base = self.model.base_model
        inputs = {
            name: torch.cat([head[name] for head in heads]).to(
                self.device, self.model.dtype if value.is_floating_point() else None
            )
            for name, value in heads[0].items()
        }
        pixels = _accepted_by(base.get_image_features, inputs)
        tower = partial(base.get_image_features, return_dict=True)
        tiled = detail and self.chat.tiles_stand_alone
        output, tiles = self._tiles.features(pixels, tower) if tiled else (tower(**pixels), ())
        parts = {
            name: split_features(value, len(heads))
            for name, value in output.items()
            if name not in _TOWER_INTERNALS
        }
        if hasattr(base, "get_rope_index"):
            positions = base.get_rope_index(**_accepted_by(base.get_rope_index, inputs))[0]
        else:
            positions = inputs["attention_mask"].cumsum(1) - 1
        tokens = {
            name: value
            for name, value in _accepted_by(self.model.forward, inputs).items()
            if name.endswith("_ids")
        }
        return [
            View(
                type(output)(**{name: values[row] for name, values in parts.items()}),
                {name: value[row : row + 1] for name, value in tokens.items()},
                positions[..., row : row + 1, :],
                tiles,
            )
            for row in range(len(heads))
        ]

    def _prefill(self, views: Sequence[View]) -> list[Cache]:
        stop_if_abandoned()
        first = views[0]
        features = {
            name: join_features([view.features[name] for view in views]) for name in first.features
        }
        tokens = {name: torch.cat([view.tokens[name] for view in views]) for name in first.tokens}
        positions = torch.cat([view.positions for view in views], dim=-2)
        resumable = first.tiles and len(views) == 1 and self.maskable
        shared, cache = self._prefilled.most_alike(first) if resumable else (0, None)
        start = 0
        if shared and cache is not None:  # Up to its first changed tile, a view is another's twin.
            places = (tokens["input_ids"][0] == self.model.config.image_token_id).nonzero()
            start = int(places[len(places) // len(first.tiles) * shared])
            features = {
                n: later_tiles(own, shared, len(first.tiles)) for n, own in features.items()
            }
        output = self.model(
            **{name: value[:, start:] for name, value in tokens.items()},
            cache=cache_start(cache, start) if start and cache is not None else None,
            # Without a mask, transformers reads a jump in the positions as a second sequence.
            attention_mask=torch.ones_like(tokens["input_ids"]),
            position_ids=positions[..., start:],
            # Not `inputs_embeds`, which would lose features that enter at deeper layers.
            mm_encoder_outputs={"image": type(first.features)(**features)},
            use_cache=True,
            logits_to_keep=1,
        )
        caches = [cache_rows(output.cache, [row]) for row in range(len(views))]
        for view, cache in zip(views, caches, strict=True):
            self._prefilled.put(view, cache)
        return caches


def _accepted_by(function: Any, inputs: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in inputs.items() if name in parameters}

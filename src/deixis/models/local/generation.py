"""Guided generation of many answers in step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import torch

from deixis.models.local.backbone import Backbone, View
from deixis.models.local.batches import batches
from deixis.models.local.contrast import distribution, views_of
from deixis.models.protocol import Contrast, Decoding


@dataclass(eq=False)
class _Answer:
    source: View | Contrast
    context: list[int]
    random: torch.Generator
    tokens: list[int] = field(default_factory=list)
    done: bool = False


def generate(
    backbone: Backbone,
    requests: Sequence[tuple[View | Contrast, list[int]]],
    decoding: Decoding,
    ends: set[int],
    on_step: Callable[[list[int]], object] | None = None,
) -> list[list[int]]:
    """The tokens that follow each (source, context), up to but without one of `ends`.

    `on_step` is given the first answer's tokens so far, after each step.
    """
    # A generator for each answer, so that it does not depend on how the requests are batched.
    answers = [
        _Answer(source, context, torch.Generator().manual_seed(decoding.seed + index))
        for index, (source, context) in enumerate(requests)
    ]
    longest = max((sum(v.length for v in views_of(a.source)) for a in answers), default=1)
    for batch in batches(answers, lambda _: 0, lambda _: backbone.budget.context // longest):
        for _ in _steps(backbone, batch, decoding, ends):
            if on_step:
                on_step(answers[0].tokens)
    return [answer.tokens for answer in answers]


def _steps(
    backbone: Backbone, answers: list[_Answer], decoding: Decoding, ends: set[int]
) -> Iterator[None]:
    def shape(lane: tuple[_Answer, View]) -> tuple[int, int]:
        return lane[1].length, 0 if backbone.maskable else len(lane[0].context)

    # Both views of a contrast share a forward pass whenever their shapes allow.
    lanes = list(dict.fromkeys((a, view) for a in answers for view in views_of(a.source)))
    groups = list(batches(lanes, shape, lambda _: len(lanes)))
    running = [(group, backbone.start([view for _, view in group])) for group in groups]
    for _ in range(decoding.max_tokens):
        logits: dict[tuple[_Answer, View], torch.Tensor] = {}
        for group, rows in running:
            tokens = [answer.tokens[-1:] or answer.context for answer, _ in group]
            logits.update(zip(group, backbone.extend(rows, tokens)[:, -1], strict=True))
        for answer in (answer for answer in answers if not answer.done):
            token = _choose(answer, [logits[answer, v] for v in views_of(answer.source)], decoding)
            if token not in ends:
                answer.tokens.append(token)
            answer.done = token in ends or any(
                mark in backbone.chat.decode([token]) for mark in decoding.stop
            )
        yield
        running = [
            ([group[row] for row in alive], rows if len(alive) == len(group) else rows.fork(alive))
            for group, rows in running
            if (alive := [row for row, (answer, _) in enumerate(group) if not answer.done])
        ]
        if not running:
            return


def _choose(answer: _Answer, logits: list[torch.Tensor], decoding: Decoding) -> int:
    log_probs = distribution(answer.source, logits, decoding.cutoff)
    if not decoding.temperature:
        return int(log_probs.argmax())
    weights = (log_probs / decoding.temperature).softmax(-1).cpu()
    return int(torch.multinomial(weights, 1, generator=answer.random))

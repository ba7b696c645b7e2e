"""A text's tokens under guidance, and the score that they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deixis.core.errors import ModelError
from deixis.core.options import Basis, Scoring
from deixis.facts.geometry import Floats
from deixis.facts.scorer import ImageScorer
from deixis.guidance.variants import ViewPair
from deixis.language.statements import CAPTION_PROMPT
from deixis.models.protocol import Contrast, Turn
from deixis.results.guidance import Token

QUESTION = 'Does this image show "{}"?'
# What a nat of "Yes" against "No" is worth beside the caption. A caption has about 14 tokens.
YES_WEIGHT = {"mean": 0.125, "sum": 1.75}


@dataclass(frozen=True)
class ForcedAnswer:
    """The log-probability of each token of one answer that the model was made to give."""

    pieces: list[str]
    plain: Floats
    masked: Floats
    renormalised: dict[float, Floats]
    """By Eq. 3, for each alpha that was asked for."""
    yes: float | None

    def guided(self, equation: int, alpha: float) -> Floats:
        if equation == 3 and alpha and self.renormalised:
            return self.renormalised[alpha]
        return self.plain + alpha * (self.plain - self.masked)

    def score(self, scoring: Scoring, alpha: float) -> float:
        values = self.guided(scoring.equation, alpha)
        total = values.mean() if scoring.reduce == "mean" else values.sum()
        return float(total + YES_WEIGHT[scoring.reduce] * (self.yes or 0))

    def tokens(self, scoring: Scoring) -> tuple[Token, ...]:
        guided = self.guided(scoring.equation, scoring.strength)
        values = np.stack([self.plain, self.masked, guided], axis=1).tolist()
        return tuple(Token(piece, *row) for piece, row in zip(self.pieces, values, strict=True))

    def within(self, text: str, span: tuple[int, int]) -> list[int]:
        """The tokens that overlap a span of the text. Tokenizers add and drop only spaces."""
        start, end = (len("".join(text[:edge].split())) for edge in span)
        sizes = [len("".join(piece.split())) for piece in self.pieces]
        ends = np.cumsum(sizes).tolist()
        # The first bytes of a character add nothing, and belong to what follows.
        return [i for i, e in enumerate(ends) if e + (not sizes[i]) > start and e - sizes[i] < end]


def force(
    scorer: ImageScorer,
    pair: ViewPair,
    texts: Sequence[str],
    basis: Basis,
    alphas: Sequence[float] = (),
) -> list[ForcedAnswer]:
    """One pass over each view gives Eq. 2 at any alpha, and Eq. 3 at each of `alphas`."""
    shown, against = pair.encoded(scorer)
    contrasts = [Contrast(shown, against, alpha) for alpha in alphas if against]
    turns = [turn(text, basis) for text in texts]
    scores = scorer.engine.score([*shown, *against, *contrasts], turns)
    odds: Sequence[float | None] = [None] * len(texts)
    if basis == "both":
        odds = scorer.odds(shown[:1], [question(text) for text in texts])[0].tolist()
    forced = []
    for index, yes in enumerate(odds):
        rows = np.array([source[index] for source in scores])
        if np.isnan(rows).any():
            raise ModelError(
                "the model's numbers overflowed; use `dtype='float32'` or `dtype='bfloat16'`"
            )
        seen, unseen, guided = np.split(rows, [len(shown), len(shown) + len(against)])
        plain, masked = seen.mean(axis=0), (unseen if against else seen).mean(axis=0)
        by_alpha = {contrast.alpha: row for contrast, row in zip(contrasts, guided, strict=True)}
        forced.append(
            ForcedAnswer(scorer.engine.pieces(turns[index]), plain, masked, by_alpha, yes)
        )
    return forced


def turn(text: str, basis: Basis) -> Turn:
    if basis == "yes":
        return ImageScorer.yes_or_no(question(text))[0]
    # Written as a sentence, so that "a dog" and "A dog." get one score.
    first = text[0].upper() if len(text[0].upper()) == 1 else text[0]
    return Turn(CAPTION_PROMPT, text=first + text[1:] + "." * text[-1].isalnum())


def question(text: str) -> str:
    return QUESTION.format((text[0].lower() + text[1:]).rstrip(". "))

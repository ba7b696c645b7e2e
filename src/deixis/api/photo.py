"""`Photo`, which holds one image's views, and the jobs that hang off it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from PIL import Image

from deixis.core.aspects import CustomAspect, names_with, parse_aspects
from deixis.core.boxes import BoxesLike, BoxLike
from deixis.core.errors import InputError
from deixis.core.figures import Backdrop, Drawable, figure
from deixis.core.guided import Answer, Grounding, Scores
from deixis.core.images import ImageLike, load_image
from deixis.core.limits import (
    MAX_CAPTION,
    check_areas,
    check_captions,
    check_question,
    check_regions,
    check_target,
    check_text,
)
from deixis.core.options import (
    Asking,
    Basis,
    Method,
    Ranking,
    Reduce,
    Scoring,
    Variant,
    refuse_beside_grounder,
)
from deixis.core.records import Audited, Candidate, Description, Descriptions, Located, Region
from deixis.core.speaking import Speaking
from deixis.methods import ask, audit, grounding, listener, score, variants
from deixis.methods.gallery import Gallery
from deixis.methods.proposals import Proposals
from deixis.methods.speaker import search
from deixis.methods.speaker.group import with_nouns
from deixis.models.library import Library

Result = TypeVar("Result", bound=Drawable)


class Photo:
    """One image, from `Deixis.look`. Each view of it is encoded once, however often it is used.

    A box is `[x1, y1, x2, y2]` in pixels of `image`.
    """

    def __init__(
        self,
        image: Image.Image,
        models: Library,
        detail: bool = False,
        custom: tuple[CustomAspect, ...] = (),
        speaker: str | None = None,
    ) -> None:
        self._models, self._custom, self._speaker = models, custom, speaker
        self._gallery = Gallery(image, models.engine, detail)
        self._proposals = Proposals(image, models)

    @property
    def image(self) -> Image.Image:
        """The upright RGB picture."""
        return self._gallery.image

    def detect(self) -> list[Candidate]:
        """Every object that the detector finds, from left to right."""
        return [Candidate(r.box, r.score or 0, r.label) for r in self._proposals.everything()]

    def draw(self, *results: Drawable) -> Image.Image:
        """The picture with the results' boxes on it, and their words below."""
        return figure(self.image, results)

    def locate(
        self,
        text: str,
        boxes: BoxesLike | None = None,
        *,
        labels: Sequence[str | None] | None = None,
        method: Method = "combined",
        equation: int = 2,
        alpha: float = 1.0,
        noun: str | None = None,
        grounder: str | os.PathLike[str] | None = None,
    ) -> Located:
        """The box that `text` refers to, among `boxes` or else among detected ones.

        `labels`, one for each box, rule out boxes of other classes. `method="crg"` ranks by
        Contrastive Region Guidance alone, with the paper's `equation` 2 or 3 and strength `alpha`;
        "overlay" and "detector" are the paper's baselines. `noun` is what the detector looks for,
        by default the text's head noun. `grounder` is a checkpoint of `deixis train grounder`,
        which then chooses in place of the listener.
        """
        how: dict[str, Any] = {"method": method, "equation": equation, "alpha": alpha, "noun": noun}
        return self.locate_all([text], boxes, labels=labels, grounder=grounder, **how)[0]

    def locate_all(
        self,
        texts: Iterable[str],
        boxes: BoxesLike | None = None,
        *,
        labels: Sequence[str | None] | None = None,
        method: Method = "combined",
        equation: int = 2,
        alpha: float = 1.0,
        noun: str | None = None,
        grounder: str | os.PathLike[str] | None = None,
    ) -> list[Located]:
        """Like `locate` for each text, and faster."""
        checked = [check_text(text) for text in ([texts] if isinstance(texts, str) else texts)]
        ranking, given = (
            Ranking(method, equation, alpha),
            check_regions(boxes, labels, self.image.size),
        )
        noun = noun and check_text(noun)
        if grounder is not None:
            refuse_beside_grounder(ranking, noun)
            trained = self._models.grounder(str(grounder))
            regions = (
                self._proposals.everything() if given is None and not trained.proposes else given
            )
            return [
                *map(self._drawable, listener.by_grounder(trained, self.image, checked, regions))
            ]
        together: dict[tuple[Region, ...], list[str]] = {}
        for text in checked:
            regions = self._proposals.candidates(text, noun) if given is None else given
            together.setdefault(tuple(regions), []).append(text)
        found = {
            located.text: located
            for among, own in together.items()
            for located in listener.locate_all(
                self._gallery, own, among, ranking, self._proposals.landmarks
            )
        }
        return [self._drawable(found[text]) for text in checked]

    def audit(
        self,
        text: str,
        boxes: BoxesLike,
        target: int,
        *,
        labels: Sequence[str | None] | None = None,
    ) -> Audited:
        """Whether `text` leads to `boxes[target]` and to no other of `boxes`."""
        text, regions = check_text(text), check_regions(boxes, labels, self.image.size) or []
        said = [(text, check_target(target, len(regions)))]
        [audited] = audit.audit(self._gallery, said, regions, self._proposals.landmarks)
        return self._drawable(audited)

    def ground(
        self,
        caption: str,
        boxes: BoxesLike | None = None,
        *,
        labels: Sequence[str | None] | None = None,
        method: Method = "combined",
        equation: int = 2,
        alpha: float = 1.0,
    ) -> Grounding:
        """The box of each noun phrase of `caption`. The other arguments are those of `locate`."""
        caption, ranking = check_text(caption, MAX_CAPTION), Ranking(method, equation, alpha)
        regions = check_regions(boxes, labels, self.image.size)
        phrases = grounding.ground(
            self._gallery, self._proposals, caption, lambda _: ranking, regions
        )
        return self._drawable(Grounding(caption, phrases))

    def ask(
        self,
        question: str,
        boxes: BoxLike | BoxesLike | None = None,
        *,
        masks: ImageLike | Iterable[ImageLike] | None = None,
        blackout: ImageLike | None = None,
        method: Variant = "auto",
        alpha: float = 1.0,
        cutoff: float = 0.1,
        max_tokens: int = 256,
        temperature: float = 0.0,
        seed: int = 0,
        stream: ask.Stream | None = None,
    ) -> Answer:
        """A guided answer about `boxes` and `masks`, or else about what the question names.

        `alpha` is the strength of the guidance, and 0 is the plain model. Tokens less than
        `cutoff` times as likely as the unguided favourite are never chosen. `blackout` is a copy
        of the image with the regions already blacked out. `stream` is called with each new piece
        of the answer; it must not use the model itself.
        """
        asking = Asking(method, alpha, cutoff, max_tokens, temperature, seed)
        question, areas = check_question(question), check_areas(boxes, masks, self.image.size)
        copy = None if blackout is None else load_image(blackout)
        answer = ask.ask(self._gallery, self._proposals, question, areas, asking, copy, stream)
        return self._drawable(answer)

    def score(
        self,
        texts: str | Iterable[str],
        boxes: BoxLike | BoxesLike | None = None,
        *,
        masks: ImageLike | Iterable[ImageLike] | None = None,
        method: Variant = "auto",
        alpha: float | None = None,
        equation: int = 2,
        reduce: Reduce = "mean",
        by: Basis | None = None,
        explain: bool = True,
    ) -> Scores:
        """How well each text fits, guided by `boxes` and `masks` or else by what the texts name.

        `alpha` is 1 for the paper's methods and 0.2 for the others; 0 is the plain model.
        `by` is "caption" (forced decoding), "yes" (the probability of "Yes") or "both". With
        `explain=False`, no views are spent on which region each phrase rests on.
        """
        scoring = Scoring(method, alpha, equation, reduce, by)
        captions, areas = check_captions(texts), check_areas(boxes, masks, self.image.size)
        scores = score.score(self._gallery, self._proposals, captions, areas, scoring, explain)
        return self._drawable(scores)

    def views(self, result: Answer | Scores) -> dict[str, Image.Image]:
        """The pictures behind a result, named "shown-1" and so on, then "against-1" and so on."""
        pair = variants.PLAIN
        if result.settings.alpha:
            pair = variants.pair(result.settings.method, result.regions, self._proposals)
        return {
            f"{side}-{number}": picture.of(self.image, self._gallery.detail)
            for side, pictures in pair._asdict().items()
            for number, picture in enumerate(pictures, 1)
        }

    def describe(
        self,
        box: BoxLike | None,
        by: str | Iterable[str] | None = None,
        *,
        label: str | None = None,
        class_names: bool = False,
    ) -> Description:
        """Checked expressions for one box, whose rivals the detector finds.

        `by` names one aspect, or several for each expression to use together ("color,action").
        With `class_names`, a person is never called a man, woman, boy or girl.
        """
        if box is None:
            raise InputError("there is no box to describe; check the verdict of `locate` first")
        return self.describe_all([box], by, labels=[label], class_names=class_names)[0]

    def describe_all(
        self,
        boxes: BoxesLike | None = None,
        by: str | Iterable[str] | None = None,
        *,
        labels: Sequence[str | None] | None = None,
        only: int | None = None,
        detect: bool = True,
        class_names: bool = False,
    ) -> Descriptions:
        """Like `describe`, for each of `boxes` or else for every detected object.

        With `detect=False`, the given boxes are taken to be all the objects that there are. With
        `only`, just the box of that index is described, and the others are its rivals.
        """
        aspects = None if by is None else parse_aspects(by, names_with(self._custom))
        speaking = Speaking(aspects, self._custom, class_names=class_names, speaker=self._speaker)
        given = check_regions(boxes, labels, self.image.size)
        if given is None and (not detect or only is not None):
            raise InputError("without detection there are no objects; give boxes with --box")
        speaker = self._models.speaker(self._speaker) if self._speaker else None
        if given is None:
            found = search.describe(
                self._gallery, self._proposals.everything(), speaking, None, speaker
            )
            return Descriptions(map(self._drawable, found))
        if only is not None:
            given.insert(0, given.pop(check_target(only, len(given))))
        scene, count = given, len(given) if only is None else 1
        if detect:
            named = with_nouns(self._gallery, self._proposals.labelled(given))
            scene = self._proposals.with_rivals(named)
        pairs = zip(
            search.describe(self._gallery, scene, speaking, count, speaker), given, strict=False
        )
        return Descriptions(self._drawable(replace(d, label=g.label or d.label)) for d, g in pairs)

    def forget_scores(self) -> None:
        """Keep the views, but score texts anew: a score's last digits depend on its batch."""
        self._gallery.forget_scores()

    @cached_property
    def _backdrop(self) -> Backdrop:
        return Backdrop.of(self.image)

    def _drawable(self, result: Result) -> Result:
        return replace(result, backdrop=self._backdrop)

    def _repr_jpeg_(self) -> bytes:
        return self._backdrop.jpeg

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
from deixis.core.limits import MAX_CAPTION, check_captions, check_question, check_target, check_text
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
from deixis.core.regions import Region, check_regions
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts import rivals
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import ImageScorer
from deixis.guidance import ask, score, variants
from deixis.imaging.figures import Backdrop, Drawable, figure
from deixis.imaging.images import ImageLike, load_image
from deixis.imaging.masks import check_areas
from deixis.listener import audit, grounding, locate
from deixis.listener.landmarks import nothing
from deixis.models.model_set import ModelSet
from deixis.results.guidance import Answer, Grounding, Scores
from deixis.results.listener import Audited, Candidate, Located
from deixis.results.speaker import Description, Descriptions
from deixis.speaker import search
from deixis.speaker.group import with_nouns

DrawableT = TypeVar("DrawableT", bound=Drawable)


class Photo:
    """One image, from `Deixis.look`. Each view of it is encoded once, however often it is used.

    A box is `[x1, y1, x2, y2]` in pixels of `image`.

    Example:
        >>> photo = Deixis().look("soccer.jpg")
        >>> players = [[55, 203, 338, 778], [265, 175, 845, 780], [793, 196, 1110, 787]]
    """

    def __init__(
        self,
        image: Image.Image,
        models: ModelSet,
        detail: bool = False,
        custom: tuple[CustomAspect, ...] = (),
        speaker: str | None = None,
    ) -> None:
        self._models, self._custom, self._speaker = models, custom, speaker
        self._scorer = ImageScorer(image, models, detail)
        self._proposals = Proposals(image, models)

    @property
    def image(self) -> Image.Image:
        """The upright RGB picture."""
        return self._scorer.image

    def detect(self) -> list[Candidate]:
        """Find the objects of COCO's classes, or those of the named detector.

        Returns:
            A `Candidate` for each, from left to right, with its `box`, `label` and `probability`.

        Example:
            >>> boxes = [candidate.box for candidate in photo.detect()]
        """
        return [Candidate(r.box, r.score or 0, r.label) for r in self._proposals.everything()]

    def draw(self, *results: Drawable) -> Image.Image:
        """Draw results on the picture.

        Args:
            results: What this photo's other methods returned.

        Returns:
            The picture with their boxes on it, and their words below.

        Example:
            >>> photo.draw(photo.locate("the left one", players)).save("found.png")
        """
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
        """Find the box that a text refers to.

        Args:
            text: A referring expression.
            boxes: The candidates. By default a detector proposes them.
            labels: The class of each box. They rule out boxes of other classes than the text names.
            method: "combined" weighs all evidence, and "crg" is Contrastive Region Guidance alone.
                "overlay" and "detector" are that paper's baselines.
            equation: With "crg", the paper's equation 2 or 3.
            alpha: With "crg", the strength of the guidance.
            noun: What the detector looks for. By default the text's head noun.
            grounder: A checkpoint of `deixis train grounder`, to choose in place of the listener.

        Returns:
            A `Located`, with its `verdict`, the best `index` and `box`, all `candidates`, and the
            `indices` of those that it refers to.

        Example:
            >>> photo.locate("the one on the right", players).index
            2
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
        """Like `locate` for each text, and faster.

        Args:
            texts: Referring expressions.
            boxes, labels, method, equation, alpha, noun, grounder: As for `locate`.

        Returns:
            A `Located` for each text.

        Example:
            >>> [found.index for found in photo.locate_all(["left", "right"], players)]
            [0, 2]
        """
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
            return [*map(self._drawable, locate.by_grounder(trained, self.image, checked, regions))]
        together: dict[tuple[Region, ...], list[str]] = {}
        for text in checked:
            regions = self._proposals.candidates(text, noun) if given is None else given
            together.setdefault(tuple(regions), []).append(text)
        found = {
            located.text: located
            for among, own in together.items()
            for located in locate.locate_all(
                self._scorer, own, among, ranking, self._proposals.landmarks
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
        """Check whether a text leads to its box and to no other.

        Args:
            text: A referring expression.
            boxes: Its box and the others in the picture.
            target: The index of its box.
            labels: The class of each box.

        Returns:
            An `Audited`, with its `verdict`, a `suspicion` from 0 to 1, and the best `rival`.

        Example:
            >>> photo.audit("the one on the right", players, 0).rival
            2
        """
        text, regions = check_text(text), check_regions(boxes, labels, self.image.size) or []
        said = [(text, check_target(target, len(regions)))]
        [audited] = audit.audit(self._scorer, said, regions, self._proposals.landmarks)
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
        """Find the box of each noun phrase of a caption.

        Args:
            caption: A text about the picture.
            boxes, labels, method, equation, alpha: As for `locate`.

        Returns:
            A `Grounding`, whose `phrases` each have their `text`, `span` and `boxes`.

        Example:
            >>> [own.text for own in photo.ground("A man kicks a ball", players).phrases]
            ['A man', 'a ball']
        """
        caption, ranking = check_text(caption, MAX_CAPTION), Ranking(method, equation, alpha)
        regions = check_regions(boxes, labels, self.image.size)
        phrases = grounding.ground(self._scorer, self._proposals, caption, ranking, regions)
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
        """Answer a question about regions, with guidance towards them.

        Args:
            question: What to ask.
            boxes: One box or several. Without regions, those of the things that it names are used.
            masks: One mask or several, each as large as the picture.
            blackout: A copy of the picture in which the regions are already blacked out.
            method: How the regions are shown, such as "crop", or the paper's "crg".
            alpha: The strength of the guidance. 0 is the plain model.
            cutoff: Never choose a token less than this share as likely as the unguided favourite.
            max_tokens: The longest answer.
            temperature: 0 is greedy.
            seed: For sampling.
            stream: Called with each new piece of the answer. It must not use the model itself.

        Returns:
            An `Answer`, which prints as its `text`.

        Example:
            >>> answer = photo.ask("What color is the shirt?", players[0], max_tokens=8)
        """
        asking = Asking(method, alpha, cutoff, max_tokens, temperature, seed)
        question, areas = check_question(question), check_areas(boxes, masks, self.image.size)
        copy = None if blackout is None else load_image(blackout)
        answer = ask.ask(self._scorer, self._proposals, question, areas, asking, copy, stream)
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
        """Score how well texts fit the picture, with guidance towards regions.

        Args:
            texts: One text or several.
            boxes: One box or several. Without regions, those of the things that they name are used.
            masks: One mask or several, each as large as the picture.
            method: How the regions are shown, as for `ask`.
            alpha: 0 is the plain model. By default 1 for the paper's methods, and otherwise 0.4.
            equation: The paper's equation 2 or 3.
            reduce: Whether a text's tokens count by their "mean" or their "sum".
            by: "caption" (forced decoding), "yes" (the probability of "Yes"), "both", or
                "facts" (the mean chance of its parts, each checked in its own region).
            explain: Find which region each phrase rests on, which takes longer.

        Returns:
            `Scores`, with a number for each text in `scores`. Higher is better.

        Example:
            >>> red, blue = photo.score(["A red shirt", "A blue shirt"], players[0]).scores
        """
        scoring = Scoring(method, alpha, equation, reduce, by)
        captions, areas = check_captions(texts), check_areas(boxes, masks, self.image.size)
        scores = score.score(self._scorer, self._proposals, captions, areas, scoring, explain)
        return self._drawable(scores)

    def views(self, result: Answer | Scores) -> dict[str, Image.Image]:
        """The pictures that the model saw for a result.

        Args:
            result: What `ask` or `score` returned.

        Returns:
            Those that it was shown, and those that it was guided away from, by name.

        Example:
            >>> list(photo.views(photo.score("A red shirt", players[0], method="crg")))
            ['shown-1', 'against-1']
        """
        pair = variants.PLAIN
        if result.settings.alpha:
            pair = variants.pair(result.settings.method, result.regions, self._proposals)
        elif result.regions and result.settings.method != "auto":
            # A served model was shown them, and could not be guided.
            shown = variants.pair(result.settings.method, result.regions, self._proposals).shown
            pair = variants.ViewPair(shown)
        return {
            f"{side}-{number}": picture.of(self.image, self._scorer.detail)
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
        min_confidence: float | None = None,
    ) -> Description:
        """Write checked expressions for one box, whose rivals a detector finds.

        Args:
            box: The object.
            by: One aspect, or several for each expression to use together, as in "color,action".
            label: Its class. By default the detector or the model names it.
            class_names: Never call a person a man, woman, boy or girl.
            min_confidence: The confidence that an expression needs. By default 0.8.

        Returns:
            A `Description`, with its `expressions` and the reasons for what was `declined`.

        Example:
            >>> photo.describe(players[0], by="location", label="person").expressions[0].text
            'the person on the far left'
        """
        if box is None:
            raise InputError("there is no box to describe; check the verdict of `locate` first")
        return self.describe_all(
            [box], by, labels=[label], class_names=class_names, min_confidence=min_confidence
        )[0]

    def describe_all(
        self,
        boxes: BoxesLike | None = None,
        by: str | Iterable[str] | None = None,
        *,
        labels: Sequence[str | None] | None = None,
        ids: Sequence[int | str] | None = None,
        only: int | None = None,
        detect: bool = True,
        class_names: bool = False,
        min_confidence: float | None = None,
    ) -> Descriptions:
        """Like `describe` for each of several boxes, which are each other's rivals.

        Args:
            boxes: The objects. By default all that a detector finds.
            by, class_names, min_confidence: As for `describe`.
            labels: The class of each box.
            ids: What results and reasons call each box. By default they count from 1.
            only: The index of the one box to describe.
            detect: Look for rivals that have no box.

        Returns:
            A list with a `Description` for each described box.

        Example:
            >>> len(photo.describe_all(players, "location", labels=["person"] * 3, detect=False))
            3
        """
        aspects = None if by is None else parse_aspects(by, names_with(self._custom))
        speaker_options = SpeakerOptions(
            aspects,
            self._custom,
            class_names=class_names,
            speaker=self._speaker,
            min_confidence=min_confidence,
        )
        given = check_regions(boxes, labels, self.image.size)
        if given is None and (not detect or only is not None):
            raise InputError("without detection there are no objects; give `boxes`")
        if ids is not None:
            if given is None or not len({*ids}) == len(ids) == len(given):
                raise InputError("`ids` needs a different one for each box")
            given = [replace(region, id=own) for region, own in zip(given, ids, strict=True)]
        speaker = self._models.speaker(self._speaker) if self._speaker else None
        if given is None:
            found = search.describe(
                self._scorer, self._proposals.everything(), speaker_options, None, speaker
            )
            return Descriptions(map(self._drawable, found))
        if only is not None:
            given.insert(0, given.pop(check_target(only, len(given))))
        scene, count = given, len(given) if only is None else 1
        if detect:
            named = with_nouns(self._scorer, self._proposals.labelled(given))
            scene = [*named, *rivals.unboxed(named, self._proposals).regions]
        around = self._proposals.landmarks if detect else nothing
        found = search.describe(self._scorer, scene, speaker_options, count, speaker, around)
        pairs = zip(found, given, strict=False)
        return Descriptions(self._drawable(replace(d, label=g.label or d.label)) for d, g in pairs)

    def forget_scores(self) -> None:
        """Keep the views, but score texts anew: a score's last digits depend on its batch."""
        self._scorer.forget_scores()

    @cached_property
    def _backdrop(self) -> Backdrop:
        return Backdrop.of(self.image)

    def _drawable(self, result: DrawableT) -> DrawableT:
        return replace(result, backdrop=self._backdrop)

    def _repr_jpeg_(self) -> bytes:
        return self._backdrop.jpeg

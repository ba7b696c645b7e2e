"""`Deixis`, which holds the models."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from deixis.api import arguments
from deixis.api.arguments import Names, PathLike, Paths, optional_path
from deixis.api.dataset import Dataset, read_filtered
from deixis.api.run import Run
from deixis.core.aspects import names_with, parse_aspects
from deixis.core.endpoint import CONCURRENCY, TIMEOUT, RequestsPer, endpoint_of
from deixis.core.errors import InputError
from deixis.core.options import DEFAULT_ENCODER, DEFAULT_MODEL, DEFAULT_SEGMENTER, check_at_least
from deixis.core.speaker_options import SpeakerOptions, parse_targets, parse_weights
from deixis.core.words import names_in
from deixis.formats.aspect_file import read_aspects
from deixis.formats.outputs import EXPRESSIONS, RANKED
from deixis.formats.profile_file import read_profile
from deixis.formats.reading.reader import ReadOptions
from deixis.formats.referring import read_among_objects
from deixis.imaging.images import ImageLike, load_image
from deixis.jobs.runs.runner import Runner
from deixis.jobs.selection.filters import Filters, Selection
from deixis.models.model_set import ModelSet
from deixis.models.protocol import VisionModel

if TYPE_CHECKING:
    from deixis.api.photo import Photo
    from deixis.jobs.calibrate import Fitted
    from deixis.jobs.estimate import Estimate

CALIBRATION_IMAGES = 200


class Deixis:
    """A vision-language model and detectors, each loaded when it is first needed.

    Args:
        model: A hub name, which may end in "@REVISION", a folder, or a name at `endpoint`.
        endpoint: The base URL of an OpenAI-compatible server, to which pictures are then sent. Its
            key is read from DEIXIS_API_KEY.
        concurrency: How many requests may be under way at once.
        max_requests: Send no more than so many in all.
        requests_per: "picture" for a strong model, which is shown numbered boxes, or "box" for a
            small one, which is shown crops. By default a test finds out.
        timeout: The seconds to wait for one reply.
        detector: One detector for everything. By default nouns that COCO knows go to DETR, and all
            others to Grounding DINO.
        segmenter: The model that makes masks, for boxes that overlap and for methods with masks.
        encoder: The dual encoder that judges facts before the model is asked.
        profile: A file from `calibrate`. By default the model's own, or cautious defaults.
        aspects: A TOML file with aspects of your own.
        speaker: A model that proposes expressions from the aspect paper's red box and prompt.
        device: "cpu", "cuda", "cuda:1", "mps" or "auto". By default the best that there is.
        dtype: "float32", "bfloat16", "float16" or "4bit". By default bfloat16 where it is native.

    Example:
        >>> deixis = Deixis()
        >>> run = deixis.label("instances.json", out="labelled", by="location")
        >>> photo = deixis.look("soccer.jpg")
    """

    def __init__(
        self,
        model: PathLike = DEFAULT_MODEL,
        *,
        endpoint: str | None = None,
        concurrency: int = CONCURRENCY,
        max_requests: int | None = None,
        requests_per: RequestsPer = "auto",
        timeout: float = TIMEOUT,
        detector: PathLike | None = None,
        segmenter: PathLike = DEFAULT_SEGMENTER,
        encoder: PathLike = DEFAULT_ENCODER,
        profile: PathLike | None = None,
        aspects: PathLike | None = None,
        speaker: PathLike | None = None,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        self._custom = () if aspects is None else read_aspects(Path(aspects))
        self._speaker = None if speaker is None else str(speaker)
        only = None if detector is None else str(detector)
        given = None if profile is None else read_profile(Path(profile))
        served = endpoint_of(endpoint, concurrency, max_requests, requests_per, timeout)
        self._models = ModelSet(
            str(model), only, str(segmenter), device, dtype, str(encoder), given, served
        )

    @classmethod
    def from_transformers(
        cls,
        model: Any,
        processor: Any,
        *,
        detector: PathLike | None = None,
        segmenter: PathLike = DEFAULT_SEGMENTER,
        encoder: PathLike = DEFAULT_ENCODER,
        profile: PathLike | None = None,
        aspects: PathLike | None = None,
    ) -> Self:
        """Use a model that is already loaded. It is neither copied nor changed.

        Args:
            model: A decoder-only vision-language model of transformers, with or without PEFT.
            processor: Its processor.
            detector, segmenter, encoder, profile, aspects: As for `Deixis`.

        Returns:
            A `Deixis` that runs on the model's device.

        Example:
            >>> photo = Deixis.from_transformers(model, processor).look("soccer.jpg")
        """
        deixis = cls(
            detector=detector,
            segmenter=segmenter,
            encoder=encoder,
            profile=profile,
            aspects=aspects,
            device=str(model.device),
        )
        deixis._models.adopt(model, processor)
        return deixis

    def look(self, image: ImageLike, *, detail: bool = False) -> "Photo":
        """Open one picture, to locate, describe, ask or score.

        Args:
            image: A path, a PIL image, or an RGB array of height x width x 3. EXIF is applied.
            detail: Show the model the whole picture in tiles, at many times the cost.

        Returns:
            A `Photo`, which encodes each of its views once.

        Example:
            >>> Deixis().look("soccer.jpg").image.size
            (1280, 853)
        """
        picture = load_image(image)
        from deixis.api.photo import Photo  # It imports torch, which takes seconds.

        return Photo(picture, self._models, detail, self._custom, self._speaker)

    def label(
        self,
        dataset: PathLike | Dataset,
        out: PathLike,
        *,
        by: Names = None,
        targets: Names = None,
        masks: bool = False,
        detect: bool = True,
        limit: int | None = None,
        nouns: PathLike | Mapping[str, Any] | None = None,
        aspects: PathLike | None = None,
        sample: int | None = None,
        weights: str | Mapping[str, float] | None = None,
        seed: int = 0,
        beams: int | None = None,
        speaker: PathLike | None = None,
        class_names: bool = False,
        min_confidence: float | None = None,
        classes: Names = None,
        min_size: float = 0,
        split: Names = None,
        exclude: Paths = None,
        images: PathLike | None = None,
        format: str | None = None,
        box_format: str | None = None,
        box_frame: str | None = None,
        class_column: str | None = None,
        clip_boxes: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> Run:
        """Turn a dataset of boxes into checked referring expressions, as `deixis label` does.

        The same call goes on where an earlier one stopped, and redoes what has changed.

        Args:
            dataset: A `Dataset`, or a path for `read_dataset`.
            out: The folder for the results.
            by: Aspects that every expression uses, such as "color,location". By default an
                expression has the fewest facts, of any kind, that single its object out.
            targets: What expressions are about: "one" object (the default), "several", "none",
                or more of these, as in "one,several,none".
            masks: Make a mask for each object that has none.
            detect: Look for rivals that have no box.
            limit: Label only the first so many pictures that have boxes.
            nouns: How classes are spoken, as a TOML file or as `{"RBC": "red blood cell"}`.
            aspects: A TOML file with aspects of your own, in place of the one given to `Deixis`.
            sample: Draw so many sets of aspects at random for each object.
            weights: With `sample`, how often each aspect is drawn, such as `{"color": 2}`.
            seed: With `sample`.
            beams: Use no aspects, but so many beams of one prompt.
            speaker: A model that describes a red box, in place of the one given to `Deixis`.
            class_names: Never call a person a man, woman, boy or girl.
            min_confidence: The confidence that an expression needs. By default 0.8.
            classes, min_size, split, exclude: The filters of `read_dataset`.
            images, format, box_format, box_frame, class_column, clip_boxes: As for `read_dataset`.
            workers: Start so many Dask workers, which take the GPUs in turn. A script that does
                this needs `if __name__ == "__main__":`.
            scheduler: The address of a Dask cluster to join.
            progress: Show a bar in a terminal or a notebook.

        Returns:
            The `Run`. A picture that fails does not stop it, and is listed in its `failures`.

        Raises:
            InputError: If the dataset, an argument or the folder cannot be used.
            ModelError: If a model cannot be loaded.

        Example:
            >>> run = Deixis().label("instances.json", out="labelled", by="location")
            >>> run.summary.objects
            11
        """
        check_at_least("limit", limit, 1)
        custom = self._custom if aspects is None else read_aspects(Path(aspects))
        options = SpeakerOptions(
            by=parse_aspects(by, names_with(custom)) if by else None,
            custom=custom,
            sample=sample,
            weights=parse_weights(weights, names_with(custom)) if weights else (),
            seed=seed,
            beams=beams,
            class_names=class_names,
            min_confidence=min_confidence,
            targets=parse_targets(targets),
            speaker=self._speaker if speaker is None else str(speaker),
        )
        runner = Runner(self._models, workers, scheduler, progress)
        reading = arguments.read_options(
            images, format, box_format, box_frame, class_column, clip_boxes
        )
        filters = arguments.filters(classes, min_size, split, exclude)
        selection = _selection(dataset, reading, filters, runner)
        from deixis.jobs.label import label

        named = nouns if isinstance(nouns, Mapping) else optional_path(nouns)
        label(selection, Path(out), options, named, detect, masks, limit, runner)
        return Run(Path(out, EXPRESSIONS), runner.messages)

    def estimate(
        self,
        dataset: PathLike | Dataset,
        *,
        by: Names = None,
        targets: Names = None,
        sample: int | None = None,
        detect: bool = True,
        limit: int | None = None,
        nouns: PathLike | Mapping[str, Any] | None = None,
    ) -> "Estimate":
        """Estimate what `label` would send to an endpoint, as `--dry-run` does. It sends nothing.

        Args:
            dataset, by, targets, sample, detect, limit, nouns: As for `label`.

        Returns:
            The requests and tokens `per_picture`, for a strong model, and `per_box`.

        Example:
            >>> Deixis().estimate("instances.json").per_picture.requests
            9
        """
        check_at_least("limit", limit, 1)
        aspects = parse_aspects(by, names_with(self._custom)) if by else None
        selection = _selection(dataset, ReadOptions(), Filters(), Runner(self._models))
        from deixis.jobs.estimate import estimate
        from deixis.jobs.label import plan

        named = nouns if isinstance(nouns, Mapping) else optional_path(nouns)
        options = SpeakerOptions(aspects, self._custom, sample, targets=parse_targets(targets))
        labelling = plan(selection, options, named, detect)
        return estimate(selection.chosen.scenes[:limit], labelling)

    def audit(
        self,
        dataset: PathLike | Dataset | Run,
        out: PathLike | None = None,
        *,
        split: Names = None,
        images: PathLike | None = None,
        limit: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> Run:
        """Rank a dataset's faulty expressions, as `deixis audit` does.

        The same call goes on where an earlier one stopped.

        Args:
            dataset: A `Run` of `label` or its folder; a refer folder; or a folder with
                `instances.json` and `refs.jsonl`.
            out: The folder for the results. By default there is one in `deixis-audit` for each
                dataset and model.
            split: The splits to audit. By default all but "train".
            images: The pictures' folder. By default it is found near the dataset.
            limit: Audit only so many pictures of a fixed shuffle.
            workers, scheduler, progress: As for `label`.

        Returns:
            The `Run`, whose lines come with the most suspect first.

        Example:
            >>> for line in Deixis().audit("labelled", out="audited"):
            ...     wrong = line.verdict != "ok"
        """
        check_at_least("limit", limit, 1)
        runner = Runner(self._models, workers, scheduler, progress)
        path, folder = _referring_path(dataset), optional_path(images)
        if runner.on_a_cluster:  # Workers may have another working folder.
            path, folder = path.absolute(), folder and folder.absolute()
        data = read_among_objects(path, folder, names_in(split), sets=True)
        from deixis.jobs.audit import audit

        return Run(audit(path, data, optional_path(out), limit, runner) / RANKED, runner.messages)

    def calibrate(
        self,
        dataset: PathLike | Dataset | Run,
        out: PathLike,
        *,
        split: Names = None,
        images: PathLike | None = None,
        limit: int = CALIBRATION_IMAGES,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> "Fitted":
        """Fit a profile, which says how far the model is believed, as `deixis calibrate` does.

        Args:
            dataset: People's referring expressions, as for `audit`, or a reviewed `Run` of `label`.
            out: The file to write, for `Deixis(profile=...)`.
            split, images, limit, workers, scheduler, progress: As for `audit`.

        Returns:
            The result, with a `summary` of what it was fitted to.

        Example:
            >>> fitted = Deixis().calibrate("set", out="profile.json")
        """
        check_at_least("limit", limit, 1)
        runner = Runner(self._models, workers, scheduler, progress)
        path, folder = _referring_path(dataset).absolute(), optional_path(images)
        from deixis.jobs.calibrate import calibrate

        return calibrate(
            path, Path(out), folder and folder.absolute(), names_in(split), limit, runner
        )

    def engine(self) -> VisionModel:
        """Load the model now, unless it is loaded. The result is internal to Deixis."""
        return self._models.engine(rough=True)


def _selection(dataset: Any, reading: ReadOptions, filters: Filters, runner: Runner) -> Selection:
    if isinstance(dataset, str) or hasattr(dataset, "__fspath__"):
        path = Path(dataset).absolute() if runner.on_a_cluster else Path(dataset)
        return read_filtered(path, reading, filters).selection
    if not isinstance(dataset, Dataset):
        raise InputError(
            f"`dataset` is a {type(dataset).__name__}; give a path, or make a Dataset of it with "
            "Dataset.from_pictures, from_supervision or from_huggingface"
        )
    if reading != ReadOptions():
        raise InputError(
            "this Dataset has been read already; give `images`, `format`, `box_format` and the "
            "like to the call that made it"
        )
    return dataset.selection.narrowed(filters)


def _referring_path(dataset: PathLike | Dataset) -> Path:
    if not isinstance(dataset, Dataset):
        return Path(dataset)
    if (path := dataset.selection.whole.path) is None or dataset.selection.filters != Filters():
        raise InputError(
            "this needs expressions, and takes no filters but `split`; give it the path of a "
            "referring dataset, or a Run of label"
        )
    return path

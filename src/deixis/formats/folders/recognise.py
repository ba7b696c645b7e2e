"""From a path to a dataset: which format it has, and which files belong to it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from deixis.core.errors import InputError
from deixis.core.garbage import without_collections
from deixis.formats.files.finding import check_folder, require_images, walk
from deixis.formats.folders.listings import read_listings, split_below
from deixis.formats.folders.pairing import Pairing, has_role
from deixis.formats.folders.pictures import name_within, read_pictures
from deixis.formats.folders.sidecars import read_sidecars
from deixis.formats.folders.survey import CONFIGS, READERS, Survey, names_of, reader_of, survey
from deixis.formats.folders.suspects import BINARY, CONTAINERS, is_about, peek
from deixis.formats.outputs import manifest_of
from deixis.formats.readers import coco, refer, table, voc, yolo
from deixis.formats.reading.class_lists import class_names, read_config
from deixis.formats.reading.drafts import Draft
from deixis.formats.reading.reader import Reader, ReadOptions, Source
from deixis.formats.reading.yolo_config import listed_pictures
from deixis.formats.scenes import Format, SceneSet
from deixis.imaging.images import ENDINGS

# For a file that no reader recognises, the one that can best say what is wrong with it.
_BY_ENDING = {
    **dict.fromkeys(table.READER.endings, table.READER),
    **dict.fromkeys(refer.READER.endings, refer.READER),
    ".json": coco.READER,
    ".xml": voc.READER,
}
_NEAR = 3
_PREDICTIONS = re.compile(r"(^|/)runs/(detect|segment|pose|obb|track)/")  # Ultralytics writes them.


def read_scenes(path: Path, options: ReadOptions | None = None) -> SceneSet:
    """Refuses a dataset without boxes or pictures."""
    data = read_annotations(path, options := options or ReadOptions())
    if data.format is Format.IMAGES and not data.scenes:
        raise InputError(f"folder {str(path)!r} holds no annotations and no images; check the path")
    data.require_boxes()
    near = options.images or (path if path.is_dir() else path.parent)
    require_images(data.scenes[0].name, (scene.paths for scene in data.scenes), near)
    return data


def read_annotations(path: Path, options: ReadOptions | None = None) -> SceneSet:
    """Like `read_scenes`, whatever it holds."""
    options = options or ReadOptions()
    check_folder(options.images)
    if options.format is Format.MEMORY:
        raise InputError("no file has the format memory; leave `format` out")
    if not os.path.exists(path):  # noqa: PTH110 (which raises nothing for too long a name)
        raise InputError(f"file {str(path)!r}: No such file or directory; check the path")
    with without_collections():
        if options.format is Format.IMAGES or (path.suffix.lower() in ENDINGS and path.is_file()):
            return read_pictures(path, walk(path, ENDINGS) if path.is_dir() else [path])
        return _read_folder(path, options) if path.is_dir() else _read_file(path, options)


def _read_file(path: Path, options: ReadOptions) -> SceneSet:
    if path.suffix.lower() in CONFIGS and options.format in (None, Format.YOLO):
        return _read_config(path, options)
    named = next((reader for reader in READERS if reader.format is options.format), None)
    reader = named or reader_of(path, peek(path)) or _BY_ENDING.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"{path} is no file of annotations that Deixis knows; unpack it if it is an archive, "
            "save a workbook as CSV, or name its format with `format`"
        )
    return _read(path, {reader: [path]}, _source(path.parent, [path], options))


def _read_config(path: Path, options: ReadOptions) -> SceneSet:
    source = Source(path.parent, (), options, config=path)
    if "names" in read_config(path):
        source.once(class_names, path.parent)  # A fault in this file is told before any other.
    listed = {} if options.images else listed_pictures(path, source)
    folders = {picture.parent for picture in listed}
    # Labels lie beside the pictures, or in a folder that is parallel to theirs or to one above it.
    tops = {
        next((p.parent for p in (own, *own.parents) if has_role(p.name)), own) for own in folders
    }
    tops = {top for top in tops if ".." in top.parts or not top.is_relative_to(path.parent)}
    files = dict.fromkeys(file for top in (path.parent, *sorted(tops)) for file in walk(top))
    seen = survey(files, [p for p in listed if p not in files] + _given_pictures(options))
    found = {own: files for own, files in seen.found.items() if own.sidecars}
    source.files = found.get(yolo.READER, [])
    if not source.files:
        raise InputError(
            f"{path} has no usable box: no file near it holds YOLO's rows; for the pictures alone, "
            "use `format='images'`"
        )
    return _read(path, {yolo.READER: source.files} | found, source, seen.pictures, listed)


def _read_folder(folder: Path, options: ReadOptions) -> SceneSet:
    if not options.format and (manifest_of(folder) or {}).get("format") == "ultralytics":
        options = replace(options, format=Format.COCO)  # Its YOLO labels are for validation alone.
    every = [file for file in walk(folder) if not _PREDICTIONS.search(name_within(file, folder))]
    seen = survey(every)
    if not seen.pictures or options.images:  # Sidecars are known by their pictures' names.
        seen = survey(every, _pictures_near(folder, options))
    if options.format:
        reader = next(reader for reader in READERS if reader.format is options.format)
        files = seen.found.get(reader) or list(walk(folder, reader.endings))
        if not files:
            raise InputError(
                f"folder {str(folder)!r} holds no {reader.format} dataset; check `format`"
            )
        seen.found = {reader: files}
    elif not seen.found:
        return _read_without_boxes(folder, seen, options)

    reader = min(seen.found, key=lambda own: _distrust(own, seen, folder))
    if reader.sidecars:
        data, files = _read_with_sidecars(folder, reader, seen, options), seen.found[reader]
    else:
        files = _files_of(reader, seen.found[reader], folder)
        data = _read_files(folder, reader, files, options)
    if not (lost := _passed_over(data, files, seen, folder, options)):
        return data
    if not reader.sidecars and {*lost} <= {*seen.found[reader]}:
        return _read_files(folder, reader, [*files, *lost], options)
    if options.format:
        return data
    if known := [file for file in lost if file not in seen.unknown]:
        raise InputError(
            f"folder {str(folder)!r} has {reader.format} annotations, and {_listed(known, folder)} "
            "has others for pictures that those leave out; name the file, or give `format`"
        )
    raise _unreadable(lost, folder, f"`format='{reader.format}'` to read the rest alone")


def _read_with_sidecars(
    folder: Path, reader: Reader, seen: Survey, options: ReadOptions
) -> SceneSet:
    if reader is yolo.READER and (configs := _near(seen.configs, folder)):
        usual = [path for path in configs if path.stem.lower() in ("data", "dataset")]
        if len(configs := _shallowest(usual or configs)) == 1:
            return _read_config(configs[0], options)
    found = {reader: seen.found[reader]} | {r: own for r, own in seen.found.items() if r.sidecars}
    return _read(folder, found, _source(folder, found[reader], options), seen.pictures)


def _read_files(folder: Path, reader: Reader, files: list[Path], options: ReadOptions) -> SceneSet:
    wanted = [file for file in files if split_below(file, folder) in options.splits]
    places = {(file.parent, split_below(file, folder)) for file in files}
    source = Source(folder, wanted or files, options, by_path=len(places) > 1)
    return _read(files[0] if len(files) == 1 else folder, {reader: source.files}, source)


def _read_without_boxes(folder: Path, seen: Survey, options: ReadOptions) -> SceneSet:
    """No file is recognised. The pictures are taken as bare only if none looks like annotations."""
    if configs := _near(seen.configs, folder):  # Its paths may lead elsewhere.
        return _read_config(configs[0], options)
    if options.strict and (suspects := seen.unknown or seen.painted):
        raise _unreadable(suspects, folder, "`format='images'` to label the pictures alone")
    real = folder.resolve()
    for top in (own.parent for own in (real, real.parent) if has_role(own.name)):
        parallel = (file for own in top.iterdir() if has_role(own.name) for file in walk(own))
        found = survey(parallel).found
        pairing = Pairing(pictures := list(walk(real, ENDINGS)), ())
        beside = {r: [*filter(pairing.beside, own)] for r, own in found.items() if r.sidecars}
        if beside := {reader: files for reader, files in beside.items() if files}:
            source = Source(top, next(iter(beside.values())), replace(options, images=real))
            source.notes.append(f"the boxes are from {source.files[0].parent}")
            return _read(folder, beside, source, pictures)
    return read_pictures(folder, walk(folder, ENDINGS))


def _read(
    path: Path,
    found: Mapping[Reader, Sequence[Path]],
    source: Source,
    pictures: Sequence[Path] | None = None,
    listed: dict[Path, str] | None = None,
) -> SceneSet:
    reader, options = next(iter(found)), source.options
    if options.box_format and not reader.takes_box_format:
        raise InputError(
            f"{path} is {reader.format}, whose boxes are fixed; leave `box_format` out"
        )
    if options.class_column and reader is not table.READER:
        raise InputError(f"`class_column` is for tables, and {path} is {reader.format}")
    drafts: list[Draft]
    if not reader.sidecars:
        drafts = read_listings(reader, source)
    else:
        one_file = pictures is None
        pictures = _pictures_near(path.parent, options) if pictures is None else pictures
        if options.images:
            pictures = [picture for picture in pictures if picture.is_relative_to(options.images)]
        drafts = read_sidecars(found, list(dict.fromkeys(pictures)), listed or {}, source, one_file)
        if not drafts and not pictures:
            near = str(options.images or source.root)
            raise InputError(f"no image is in {near!r}; name their folder with `images`")
    scenes = tuple(draft.scene() for draft in drafts)
    return SceneSet(
        path, reader.format, scenes, (*source.problems,), (*dict.fromkeys(source.notes),)
    )


def _distrust(reader: Reader, seen: Survey, folder: Path) -> tuple[int, ...]:
    """Near files come first, and a file with its format's usual name before any sidecars."""
    near = reader.sidecars or _near(seen.found[reader], folder)
    usual = _usual(reader, _near(seen.found[reader], folder))
    configured = reader is yolo.READER and _near(seen.configs, folder)
    return not near, not usual, not configured, READERS.index(reader)


def _files_of(reader: Reader, files: list[Path], folder: Path) -> list[Path]:
    """One file, or one for each split, or all the parts."""
    if reader.parts:
        return files
    files = _shallowest(_usual(reader, files) or files)
    if sum(not split_below(file, folder) for file in files) > 1:
        listed = _listed(files, folder)
        raise InputError(f"folder {str(folder)!r} holds several datasets ({listed}); name one")
    return files


def _passed_over(
    data: SceneSet, read: Sequence[Path], seen: Survey, folder: Path, options: ReadOptions
) -> list[Path]:
    """The files that were not read, and seem to annotate pictures that `data` leaves bare."""
    used, by_sidecars = set(read), any(r.sidecars for r in seen.found if r.format is data.format)
    others = (own for reader, own in seen.found.items() if not (by_sidecars and reader.sidecars))
    unread = [file for files in (seen.unknown, *others) for file in files if file not in used]
    if not unread or not options.strict:
        return []
    boxed = [scene for scene in data.scenes if scene.regions or not by_sidecars]
    covered = {os.path.realpath(path) for scene in boxed for path in scene.paths}
    left = [picture for picture in seen.pictures if os.path.realpath(picture) not in covered]
    bare = names_of(left) - names_of(path for scene in boxed for path in scene.paths)
    lacking = {split_below(picture.parent, folder) for picture in left}
    lacking -= {None, *(scene.split for scene in boxed)}

    def is_lost(file: Path) -> bool:
        split, text = split_below(file, folder), peek(file)
        if options.splits and split and split not in options.splits:
            return False
        if coco.READER.recognises(text) and not re.search('"(bbox|segmentation)"', text):
            return False  # It only lists the pictures of a test split.
        unseen = file.suffix.lower() in (*BINARY, *CONTAINERS)
        return (split in lacking and (unseen or is_about(file, text, theirs))) or is_about(
            file, text, bare
        )

    theirs = names_of(left)
    return list(filter(is_lost, unread)) if left else []


def _unreadable(files: Sequence[Path], folder: Path, otherwise: str) -> InputError:
    headless = "; a table needs a header such as image,class,x1,y1,x2,y2" * (
        files[0].suffix.lower() in (".csv", ".tsv")
    )
    return InputError(
        f"folder {str(folder)!r} holds files that look like annotations and cannot be read "
        f"({_listed(files, folder)}){headless}; convert them to COCO, or use {otherwise}"
    )


def _listed(files: Sequence[Path], folder: Path) -> str:
    names = ", ".join(name_within(file, folder) for file in files[:3])
    return f"{names}, and more" if len(files) > 3 else names


def _source(folder: Path, files: Sequence[Path], options: ReadOptions) -> Source:
    return Source(_home(folder), files, options)


def _home(folder: Path) -> Path:
    """The dataset's folder, where the one that was named holds only its sidecars."""
    if next(walk(folder, ENDINGS), None):
        return folder
    real = folder.resolve()
    return next((own.parent for own in (real, real.parent) if has_role(own.name)), folder)


def _pictures_near(folder: Path, options: ReadOptions) -> list[Path]:
    return _given_pictures(options) or survey(walk(_home(folder), ENDINGS)).pictures


def _given_pictures(options: ReadOptions) -> list[Path]:
    return list(walk(options.images, ENDINGS)) if options.images else []


def _usual(reader: Reader, files: Sequence[Path]) -> list[Path]:
    matches = ([f for f in files if fnmatch(f.name.lower(), own)] for own in reader.usual_names)
    return next(filter(None, matches), [])


def _near(files: Sequence[Path], folder: Path) -> list[Path]:
    return [file for file in files if len(file.parts) - len(folder.parts) <= _NEAR]


def _shallowest(files: Sequence[Path]) -> list[Path]:
    depth = min(len(file.parts) for file in files)
    return [file for file in files if len(file.parts) == depth]

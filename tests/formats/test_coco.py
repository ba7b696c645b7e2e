import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deixis import Box, InputError
from deixis.core.regions import Region
from deixis.formats.folders.recognise import read_scenes
from deixis.formats.reading.reader import ReadOptions
from deixis.formats.reading.shapes import BoxFormat

EXPECTED = (Region(7, Box(60, 50, 90, 75), "cup"), Region(9, Box(40, 30, 95, 70), "cup"))


def clean():
    notes = [(7, [60, 50, 30, 25]), (9, [40, 30, 55, 40])]
    return {
        "images": [{"id": 3, "file_name": "a.png", "width": 100, "height": 80}],
        "categories": [{"id": 0, "name": "project"}, {"id": 1, "name": "cup"}],
        "annotations": [{"id": i, "image_id": 3, "category_id": 1, "bbox": b} for i, b in notes],
    }


def write(folder, content, name="instances.json", image="a.png", encoding="utf-8"):
    for path in (folder / name, folder / image):
        path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (100, 80)).save(folder / image)
    (folder / name).write_text(json.dumps(content), encoding=encoding)
    return folder / name


def regions(path, **options):
    return read_scenes(path, ReadOptions(**options)).scenes[0].open().regions


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_clean_file_in_any_unicode_encoding(tmp_path, encoding):
    assert regions(write(tmp_path, clean(), encoding=encoding)) == EXPECTED


@given(random=st.randoms())
def test_numbers_written_any_way_give_the_same_scene(tmp_path_factory, random):
    def respell(value):
        if isinstance(value, dict):
            return {key: respell(item) for key, item in value.items()}
        if isinstance(value, list):
            return [respell(item) for item in value]
        return random.choice([value, str(value), float(value)]) if isinstance(value, int) else value

    content = clean()
    content["annotations"][0] |= {"iscrowd": random.choice([None, 0, False]), "area": None}
    assert regions(write(tmp_path_factory.getbasetemp() / "respelt", respell(content))) == EXPECTED


@pytest.mark.parametrize(
    ("name", "image", "file_name"),
    [
        ("instances.json", "images/a.png", "a.png"),
        ("train/_annotations.coco.json", "train/a.png", "a.png"),
        ("annotations/instances_val2017.json", "val2017/a.png", "a.png"),
        ("annotations/instances_default.json", "images/default/a.png", "a.png"),
        ("result.json", "images/a.png", "images\\a.png"),
        ("result.json", "images/a.png", "/data/upload/1/a.png"),
    ],
)
def test_images_are_found_in_the_usual_layouts(tmp_path, name, image, file_name):
    content = clean()
    content["images"][0]["file_name"] = file_name
    path = write(tmp_path, content, name, image)
    assert regions(path) == regions(path.parent) == EXPECTED


def test_a_name_that_two_files_have_is_reported(tmp_path):
    write(tmp_path, clean(), image="x/a.png")
    path = write(tmp_path, clean(), image="y/a.png")
    with pytest.raises(InputError, match="several files"):
        regions(path)
    assert regions(path, images=tmp_path / "y") == EXPECTED


def test_a_missing_image_is_not_replaced_from_another_split(tmp_path):
    content = clean()
    content["images"].append({"id": 4, "file_name": "b.png"})
    write(tmp_path, content, "train.json", "val/b.png")
    with pytest.raises(InputError, match="does not exist"):
        read_scenes(write(tmp_path, content, "train.json", "train/a.png")).scenes[1].open()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": []}, "'bbox' holds []"),
        ({"bbox": {"x": 1}}, "'bbox' holds"),
        ({"bbox": [1, 1, math.nan, 5]}, "finite"),
        ({"bbox": [5, 5, 0, 9]}, "0 wide"),
        ({"bbox": [0.1, 0.1, 0.5, 0.5]}, "fractions"),
        ({"bbox": [200, 5, 9, 9]}, "outside"),
        ({"bbox": [1, 1, 5, "x"]}, "'bbox' holds [1, 1, 5, 'x']"),
        ({"rotation": math.inf}, "finite"),
        ({"attributes": {"rotation": "steep"}}, "'steep' is not a number"),
        ({"iscrowd": "perhaps"}, "'iscrowd' holds 'perhaps'"),
        ({"category_id": None}, "'category_id' holds None"),
        ({"category_id": 5}, "no category has id 5"),
        ({"image_id": 5}, "no image has id 5"),
    ],
)
def test_a_bad_annotation_is_named_and_the_rest_goes_on(tmp_path, change, cause):
    content = clean()
    content["annotations"].insert(1, content["annotations"][0] | {"id": 8} | change)
    dataset = read_scenes(write(tmp_path, content))
    opened = dataset.scenes[0].open()
    [problem] = [*dataset.problems, *opened.problems]
    assert "annotation 8: " in problem
    assert cause in problem
    assert opened.regions == EXPECTED


@pytest.mark.parametrize(("record", "cause"), [(7, "not a JSON object"), ({}, "is missing")])
def test_what_is_no_annotation_spoils_nothing_else(tmp_path, record, cause):
    content = clean()
    content["annotations"].append(record)
    [problem] = read_scenes(path := write(tmp_path, content)).problems
    assert cause in problem
    assert regions(path) == EXPECTED


@pytest.mark.parametrize(("yes", "no"), [("t", "f"), ("Y", "n"), ("on", "off"), (1.0, "0")])
def test_a_crowd_is_marked_in_any_usual_spelling(tmp_path, yes, no):
    content = clean()
    content["annotations"][0]["iscrowd"], content["annotations"][1]["iscrowd"] = yes, no
    assert [region.crowd for region in regions(write(tmp_path, content))] == [True, False]


def test_what_python_writes_beyond_json_is_read(tmp_path):
    content, name = clean(), 'NaN "Infinity" \U0001f375 \\udce9'
    content["categories"][1]["name"], content["info"] = name, "caf\udce9"
    content["annotations"][0] |= {"area": math.nan, "iscrowd": "0", "score": -math.inf}
    found = regions(write(tmp_path, content))
    assert [(r.box, r.label, r.crowd) for r in found] == [(r.box, name, False) for r in EXPECTED]


@pytest.mark.parametrize("overflows", [True, False])
def test_corners_in_place_of_sizes_are_refused_until_the_option_settles_it(tmp_path, overflows):
    content = clean()
    for note, region in zip(content["annotations"], EXPECTED, strict=True):
        note |= {"bbox": region.box} if overflows else {"bbox": region.box, "area": region.box.area}
    if not overflows:
        content["images"][0] |= {"width": None, "height": None}
    path = write(tmp_path, content)
    with pytest.raises(InputError, match="`box_format="):
        read_scenes(path)
    assert regions(path, box_format=BoxFormat.XYXY) == EXPECTED


def test_masks_that_cvat_marks_as_crowds_are_objects_but_a_crowd_among_objects_is_not(tmp_path):
    content = clean()
    content["annotations"][0] |= {"iscrowd": 1, "segmentation": {"counts": [1, 2], "size": [8, 9]}}
    assert [region.crowd for region in regions(write(tmp_path, content))] == [True, False]
    content["annotations"][1]["iscrowd"] = 1
    assert regions(path := write(tmp_path, content)) == EXPECTED
    assert "iscrowd" in read_scenes(path).notes[0]


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("{}/_annotations.coco.json", "{}/a.png"),
        ("annotations/instances_{}2017.json", "{}2017/a.png"),
    ],
)
def test_each_split_has_its_file_and_its_own_images(tmp_path, name, image):
    for split in ("train", "valid"):
        write(tmp_path, clean(), name.format(split), image.format(split))
    (tmp_path / "annotations").mkdir(exist_ok=True)
    (tmp_path / "annotations/captions_train2017.json").write_text("{}")
    scenes = read_scenes(tmp_path).scenes
    assert [(s.name, s.split) for s in scenes] == [
        (image.format("train"), "train"),
        (image.format("valid"), "val"),
    ]
    assert all(s.paths == (tmp_path / s.name,) and s.open().regions == EXPECTED for s in scenes)
    assert read_scenes(tmp_path, ReadOptions(splits=("val",))).scenes == scenes[1:]


def test_two_files_that_are_not_splits_are_not_merged(tmp_path):
    for name in ("old.json", "new.json"):
        write(tmp_path, clean(), name)
    with pytest.raises(InputError, match="several datasets"):
        read_scenes(tmp_path)


def test_a_rotated_box_becomes_its_enclosing_box(tmp_path):
    content = clean()
    content["annotations"][0]["attributes"] = {"rotation": 90}
    assert regions(write(tmp_path, content))[0].box == pytest.approx((62.5, 47.5, 87.5, 77.5))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"annotations": []}, "no usable box"),
        ({"categories": None}, "no list of 'categories'"),
        ({"images": [{"id": 3, "file_name": n} for n in "ab"]}, "two different images have id 3"),
        ({"images": [{"id": 3, "file_name": "elsewhere.png"}]}, "`images`"),
    ],
)
def test_an_unusable_dataset_is_refused_with_its_cause(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        read_scenes(write(tmp_path, clean() | change))


@pytest.mark.parametrize("text", ["", '{"images": [', "[" * 100_000, "7"])
def test_other_files_are_refused(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match="JSON"):
        read_scenes(tmp_path / "a.json")

"""A referring dataset of two plain pictures, whose texts are about place."""

import json
from pathlib import Path

from samples import lined

LEFT, RIGHT = [10, 30, 50, 50], [140, 30, 50, 50]
SAID = {
    "cup": [(0, "the cup on the left"), (1, "right cup"), (1, "the leftmost cup"), (0, "the cup")],
    "dog": [(0, "left dog"), (1, "dog on right")],
}


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def write_set(times=1):
    Path("set/images").mkdir(parents=True)
    content = {"images": [], "categories": [], "annotations": []}
    for label in SAID:
        lined((200, 100), "white").save(f"set/images/{label}.png")
        content["images"].append({"id": label, "file_name": f"{label}.png"})
        content["categories"].append({"id": label, "name": label})
        content["annotations"] += [
            {"id": f"{label}{n}", "image_id": label, "category_id": label, "bbox": box}
            for n, box in enumerate((LEFT, RIGHT))
        ]
    Path("set/instances.json").write_text(json.dumps(content))
    refs = [{"annotation_id": f"{c}{n}", "text": text} for c in SAID for n, text in SAID[c]]
    write_lines("set/refs.jsonl", refs * times)

"""What a user would write in place of Deixis: one marked picture, one prompt, no check.

    python benchmarks/plain_script.py DATASET --endpoint URL --model NAME --out DIR

DIR reads as the output of `label`, with a confidence of 1 for every expression.
"""

import argparse
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from openai import OpenAI

from deixis import AnnotatedImage, read_dataset
from deixis.imaging.drawing import PALETTE, Mark, annotated
from deixis.imaging.images import load_image
from deixis.language.tagger import aspects_of
from deixis.models.served.chat import Picture

PROMPT = """The picture has numbered boxes around these objects: {}.
For each, write one short referring expression that is true of it and of nothing else in the \
picture, for a reader who does not see the boxes. Use its looks and not its position where you can.
Reply with JSON alone, such as {{"1": "the man in the red jacket"}}."""


def described(client: OpenAI, model: str, scene: AnnotatedImage) -> list[dict]:
    objects = dict(enumerate((own for own in scene.objects if not own.crowd), 1))
    marks = [Mark(own.box, str(n), PALETTE[n % len(PALETTE)]) for n, own in objects.items()]
    url = Picture.of(annotated(load_image(scene.path), marks)).url
    prompt = PROMPT.format(", ".join(f"{n} {own.label}" for n, own in objects.items()))
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": prompt}]
    reply = client.chat.completions.create(
        model=model, messages=[{"role": "user", "content": content}]
    )
    text = reply.choices[0].message.content
    said = json.loads(text[text.index("{") : text.rindex("}") + 1])
    return [
        {"image": scene.image, "width": scene.width, "height": scene.height}
        | {"object_id": own.id, "label": own.label, "box": own.box.to_list(), "declined": []}
        | {
            "expressions": [
                {"text": words, "aspects": [*aspects_of(words)], "confidence": 1}
                for words in filter(None, [said.get(str(n))])
            ]
        }
        for n, own in objects.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    for name in ("--endpoint", "--model", "--out"):
        parser.add_argument(name, required=True)
    given = parser.parse_args()
    key = os.environ.get("DEIXIS_API_KEY", "none")
    client = OpenAI(base_url=given.endpoint, api_key=key, timeout=7200)
    with ThreadPoolExecutor(32) as threads:
        found = threads.map(
            lambda s: described(client, given.model, s), read_dataset(given.dataset)
        )
        lines = [json.dumps(line) + "\n" for own in found for line in own]
    Path(given.out).mkdir(parents=True, exist_ok=True)
    Path(given.out, "expressions.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()

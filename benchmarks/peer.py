"""One crop and one question in Deixis, OpenVINO, llama.cpp and stock transformers, in turn.

    pip install --no-deps openvino
    python benchmarks/peer.py COCO_SAMPLE

It needs `llama-server` on PATH. OpenVINO picks its own precision, and its model is traced for this
one question, which favours it. llama.cpp runs its usual 8-bit conversion, and shows the model
a crop twice: as an overview and as a tile. Build it for this processor, since a generic build is
three times as slow.
"""

import argparse
import base64
import io
import random
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import requests
import stock
import torch
from PIL import Image
from servers import converted, serving
from speed import as_the_command_line, ratio

from deixis.cli.groups import Models
from deixis.core.boxes import Box
from deixis.core.options import DEFAULT_MODEL
from deixis.facts.scorer import ImageScorer, ViewRecipe
from deixis.facts.visibility import is_visible
from deixis.formats.folders.recognise import read_scenes
from deixis.imaging import views
from deixis.models.model_set import ModelSet

QUESTION = "Is this a person?"
PROMPT = ImageScorer.yes_or_no(QUESTION)[0].prompt
Way = Callable[[Image.Image, Box], float]
"""Gives the log-odds of "Yes"."""


class Pass(torch.nn.Module):
    """The model's forward, without the steps whose shapes depend on the data."""

    def __init__(self, model: Any, ids: torch.Tensor) -> None:
        super().__init__()
        self.model, self.ids = model, ids
        places = (ids[0] == model.config.image_token_id).nonzero()
        self.start, self.end = int(places[0]), int(places[-1]) + 1

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        base, length = self.model.model, self.ids.shape[1]
        tower = base.vision_model
        patches = tower.embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2)
        seen = tower.encoder(patches + tower.embeddings.position_embedding.weight).last_hidden_state
        words = base.get_input_embeddings()(self.ids)
        picture = base.connector(tower.post_layernorm(seen))
        joined = torch.cat([words[:, : self.start], picture, words[:, self.end :]], dim=1)
        mask = torch.full((length, length), -1e9).triu(1)[None, None]
        hidden = base.text_model(inputs_embeds=joined, attention_mask=mask, use_cache=False)[0]
        return self.model.lm_head(hidden[0, -1])


def odds(logits: Any) -> float:
    tokenizer = stock.loaded(DEFAULT_MODEL)[1].tokenizer
    yes, no = (tokenizer(word, add_special_tokens=False).input_ids[0] for word in (" Yes", " No"))
    return float(logits[yes] - logits[no])


@torch.inference_mode()
def in_transformers(image: Image.Image, box: Box) -> float:
    inputs = stock.inputs_for(DEFAULT_MODEL, views.crop(image, box), PROMPT)
    return odds(stock.loaded(DEFAULT_MODEL)[0](**inputs, logits_to_keep=1).logits[0, -1].float())


@torch.no_grad()
def in_openvino(example: Image.Image) -> Way:
    sys.modules["openvino_telemetry"] = None  # It would report each import to its makers.
    import openvino

    model, processor = stock.loaded.__wrapped__(DEFAULT_MODEL)
    inputs = stock.inputs_for(DEFAULT_MODEL, example, PROMPT)
    whole, pixels = Pass(model.float(), inputs["input_ids"]), inputs["pixel_values"][0].float()
    traced = openvino.convert_model(whole.eval(), example_input=pixels, input=pixels.shape)
    compiled = openvino.compile_model(traced, "CPU")
    one_tile = {"do_image_splitting": False, "size": {"longest_edge": pixels.shape[-1]}}

    def way(image: Image.Image, box: Box) -> float:
        own = processor.image_processor(views.crop(image, box), return_tensors="pt", **one_tile)
        return odds(compiled(own["pixel_values"][0].numpy())[0])

    return way


def in_llama(url: str) -> Way:
    def way(image: Image.Image, box: Box) -> float:
        views.crop(image, box).resize((512, 512)).save(file := io.BytesIO(), "JPEG", quality=95)
        address = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
        content = [
            {"type": "image_url", "image_url": {"url": address}},
            {"type": "text", "text": PROMPT},
        ]
        body = {"messages": [{"role": "user", "content": content}], "max_tokens": 1}
        body |= {"logprobs": True, "top_logprobs": 20, "cache_prompt": False}
        [choice] = requests.post(f"{url}/chat/completions", json=body).json()["choices"]
        top = {t["token"]: t["logprob"] for t in choice["logprobs"]["content"][0]["top_logprobs"]}
        return top.get(" Yes", min(top.values())) - top.get(" No", min(top.values()))

    return way


def in_deixis(models: ModelSet, small: bool) -> Way:
    """As the table of facts asks, or else with the model's whole view, as `ask` and `score` do."""
    side = models.profile().crop_side if small else None

    def way(image: Image.Image, box: Box) -> float:
        scorer = ImageScorer(image, models).rough
        return scorer.odds(scorer.encoded([ViewRecipe(views.crop, (box,), side)]), [QUESTION])[0, 0]

    return way


def objects(dataset: Path, count: int) -> Iterator[tuple[Image.Image, Box]]:
    """One of each picture."""
    for scene in read_scenes(dataset).scenes[:count]:
        opened = scene.open()
        if seen := [*filter(is_visible, opened.regions)]:
            yield opened.image, random.Random(0).choice(seen).box


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--images", type=int, default=20)
    parser.add_argument("--work", type=Path, default=Path("build/servers"))
    given = parser.parse_args()
    as_the_command_line()
    first, *crops = objects(given.dataset, given.images + 1)
    models = Models().model_set
    model, tower = converted(given.work, "q8_0")
    options = "--parallel", 1, "--flash-attn", "off", "--threads", torch.get_num_threads()
    with serving(given.work, "llama-server", "-m", model, "--mmproj", tower, *options) as url:
        ways = {
            "Deixis": in_deixis(models, small=True),
            "Deixis, whole view": in_deixis(models, small=False),
            "OpenVINO": in_openvino(first[0]),
            "llama.cpp": in_llama(url),
            "transformers": in_transformers,
        }
        times, said = ({name: list[float]() for name in ways} for _ in range(2))
        for crop in (first, *crops):
            for name, way in ways.items():
                time.sleep(0.1)  # The threads of the last one spin for a while.
                started = time.perf_counter()
                said[name].append(way(*crop))
                times[name].append(time.perf_counter() - started)
    print(f"| {len(crops)} crops | Time | Of Deixis's | Correlation with transformers |")
    for name, (_, *own) in times.items():
        alike = np.corrcoef(said[name], said["transformers"])[0, 1]
        print(
            f"| {name} | {np.mean(own):.2f} s | {ratio(own, times['Deixis'][1:])} | {alike:.3f} |"
        )


if __name__ == "__main__":
    main()

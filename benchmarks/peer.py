"""One plain pass of SmolVLM in OpenVINO, in Deixis and in stock transformers, in turn.

    pip install --no-deps openvino
    python benchmarks/peer.py IMAGE

The tower and the language model are traced for this one input, which favours the peer.
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

import openvino
import stock
import torch

from deixis.core.options import DEFAULT_MODEL
from deixis.imaging.images import load_image
from deixis.language.statements import CAPTION_PROMPT, STEM
from deixis.models.local.engine import Engine
from deixis.models.protocol import Turn
from deixis.models.quiet import quieten_libraries

TEXT = "a player in blue"


class Pass(torch.nn.Module):
    """The model's forward, without the steps whose shapes depend on the data."""

    def __init__(self, model: Any, ids: torch.Tensor, count: int) -> None:
        super().__init__()
        self.model, self.ids, self.count = model, ids, count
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
        chances = self.model.lm_head(hidden[0, -self.count - 1 : -1]).log_softmax(-1)
        return chances.gather(1, self.ids[0, -self.count :, None]).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    image, name = load_image(parser.parse_args().image), DEFAULT_MODEL
    quieten_libraries()
    model, processor = stock.loaded(name)

    def inputs() -> Any:
        return stock.inputs_for(name, image, CAPTION_PROMPT, f"{STEM} {TEXT}")

    count = len(processor.tokenizer(f" {TEXT}", add_special_tokens=False)["input_ids"])
    with torch.no_grad():
        whole, pixels = Pass(model, inputs()["input_ids"], count), inputs()["pixel_values"][0]
        converted = openvino.convert_model(whole.eval(), example_input=pixels, input=pixels.shape)
    peer = openvino.compile_model(converted, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    engine, turn = Engine.load(name), Turn(CAPTION_PROMPT, STEM, TEXT)
    ways = {
        "stock": lambda: stock.likelihood(name, image, TEXT),
        "OpenVINO": lambda: peer(inputs()["pixel_values"][0].numpy())[0].item(),
        "Deixis": lambda: sum(engine.score(engine.encode([image]), [turn])[0][0]),
    }
    scores, times = {way: run() for way, run in ways.items()}, {way: [] for way in ways}
    for _ in range(5):
        for way, run in ways.items():
            started = time.perf_counter()
            run()
            times[way].append(time.perf_counter() - started)
    for way, own in times.items():
        spread = f"{statistics.median(own):.2f} s ({min(own):.2f} to {max(own):.2f})"
        print(f"{way:9} {spread}, log-likelihood {scores[way]:.4f}")


if __name__ == "__main__":
    main()

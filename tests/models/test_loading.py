from concurrent.futures import ThreadPoolExecutor

from transformers import PreTrainedModel

from deixis.models.detection.segmenter import Segmenter
from deixis.models.dual_encoder import DualEncoder


def test_threads_that_load_at_once_leave_transformers_as_it_was(tiny_encoder, tiny_segmenter):
    before = PreTrainedModel.tie_weights
    with ThreadPoolExecutor(4) as pool:
        assert len([*pool.map(DualEncoder.load, [tiny_encoder] * 12, ["cpu"] * 12)]) == 12
    assert PreTrainedModel.tie_weights is before
    Segmenter.load(tiny_segmenter, "cpu")  # It has tied weights.

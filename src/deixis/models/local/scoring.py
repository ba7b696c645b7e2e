"""Forced decoding of many texts on many views."""

from collections.abc import Iterator, Sequence
from functools import reduce

import torch

from deixis.models.local.backbone import Backbone, Rows, View
from deixis.models.local.batches import batches
from deixis.models.local.chat import shared_length
from deixis.models.local.contrast import distribution, views_of
from deixis.models.local.trie import Trie
from deixis.models.protocol import Contrast

Tail = tuple[list[int], list[int]]


def score(
    backbone: Backbone, sources: Sequence[View | Contrast], tails: Sequence[Tail]
) -> list[list[list[float]]]:
    """Log-probabilities of each text's tokens, indexed by source, text and token."""
    order = sorted(range(len(tails)), key=tails.__getitem__)  # Shared prefixes end up together.
    flat: dict[View | Contrast, list[float]] = {source: [] for source in sources}
    for source, picked in _picked(backbone, list(flat), [tails[index] for index in order]):
        flat[source] += picked.tolist()
    spans, start = {}, 0
    for index in order:
        spans[index] = slice(start, start := start + len(tails[index][1]))
    return [[flat[source][spans[index]] for index in range(len(tails))] for source in sources]


def log_likelihood(backbone: Backbone, view: View, tails: Sequence[Tail]) -> torch.Tensor:
    """Of all the texts together, as a tensor that can be differentiated."""
    return torch.cat([picked for _, picked in _picked(backbone, [view], sorted(tails))]).sum()


def _picked(
    backbone: Backbone, sources: Sequence[View | Contrast], tails: Sequence[Tail]
) -> Iterator[tuple[View | Contrast, torch.Tensor]]:
    """For each source, the log-probabilities of the texts' tokens in turn, a part at a time."""
    for trie in _tries(tails, backbone.budget.tokens):
        nodes = sorted(set(trie.sources))
        row_of = {node: row for row, node in enumerate(nodes)}
        picks = [row_of[node] for node in trie.sources], trie.targets
        for source, log_probs in _distributions(backbone, sources, trie, nodes):
            yield source, log_probs[picks]


def _tries(tails: Sequence[Tail], max_nodes: int) -> Iterator[Trie]:
    trie = Trie()
    for context, text in tails:
        if len(trie.tokens) >= max_nodes:
            yield trie
            trie = Trie()
        trie.add(context, text)
    if trie.tokens:
        yield trie


def _distributions(
    backbone: Backbone, sources: Sequence[View | Contrast], trie: Trie, nodes: list[int]
) -> Iterator[tuple[View | Contrast, torch.Tensor]]:
    """Each source's (nodes, vocabulary) log-probabilities. Every view runs once.

    Logits are large, so a view's are kept only until the last source that needs them is done.
    """
    waiting = list(sources)
    held: dict[View, torch.Tensor] = {}
    views = dict.fromkeys(view for source in sources for view in views_of(source))
    budget = backbone.budget

    def size(view: View) -> int:
        rows = budget.context // view.length // (1 if backbone.maskable else len(trie.paths))
        return min(rows, budget.tokens // len(trie.tokens))

    run = _packed if backbone.maskable else _forked
    alike = sorted(views, key=lambda view: view.tiles)  # So that each can go on from the last.
    for batch in batches(alike, lambda view: view.length, size):
        held.update(zip(batch, run(backbone, backbone.start(batch), trie, nodes), strict=True))
        for source in [s for s in waiting if all(view in held for view in views_of(s))]:
            waiting.remove(source)
            yield source, distribution(source, [held[view] for view in views_of(source)])
        needed = {view for source in waiting for view in views_of(source)}
        held = {view: logits for view, logits in held.items() if view in needed}


def _packed(backbone: Backbone, rows: Rows, trie: Trie, nodes: list[int]) -> torch.Tensor:
    """The whole tree in one row a view, each token seeing only its ancestors."""
    visible = torch.zeros(len(trie.tokens), len(trie.tokens), dtype=torch.bool)
    for path in map(torch.tensor, trie.paths):
        visible[path[:, None], path] = True
    visible = visible.tril().to(backbone.device)
    return backbone.extend_packed(rows, trie.tokens, visible, backbone.tensor(nodes))


def _forked(backbone: Backbone, rows: Rows, trie: Trie, nodes: list[int]) -> torch.Tensor:
    """The trunk once, and then a forked row for each branch."""
    count = len(rows.mask)
    trunk = reduce(lambda a, b: a[: shared_length(a, b)], trie.paths)
    trunk = [node for node in trunk if node < nodes[0]]
    if trunk:
        backbone.extend(rows, [[trie.tokens[node] for node in trunk]] * count)

    width = max(map(len, trie.paths)) - len(trunk)
    branches = [path[len(trunk) :] for path in trie.paths]
    # Filler goes on the right, where no real token can see it.
    branches = [branch + branch[-1:] * (width - len(branch)) for branch in branches]
    wanted = set(nodes)
    place: dict[int, tuple[int, int]] = {}
    for row, branch in enumerate(branches):
        for column, node in enumerate(branch):
            if node in wanted:
                place.setdefault(node, (row, column))

    # Nodes are numbered in reading order of their first places, which is the order of the logits.
    step = max(backbone.budget.context // rows.mask.numel(), 1)
    logits = []
    for start in range(0, len(branches), step):
        part = branches[start : start + step]
        tokens = [[trie.tokens[node] for node in branch] for branch in part]
        keep = [
            [place.get(node) == (row, column) for column, node in enumerate(branch)]
            for row, branch in enumerate(part, start)
        ]
        forks = rows.fork([row for row in range(count) for _ in part])
        kept = backbone.extend(forks, tokens * count, backbone.tensor(keep * count))
        logits.append(kept.reshape(count, -1, kept.shape[-1]))
    return torch.cat(logits, dim=1)

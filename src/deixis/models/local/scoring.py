"""Forced decoding of many texts on many views."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import takewhile

import torch

from deixis.models.local.backbone import Backbone, Rows, View
from deixis.models.local.chat import shared_length
from deixis.models.local.contrast import distribution, views_of
from deixis.models.local.trie import Trie
from deixis.models.protocol import Contrast

Tail = tuple[list[int], list[int]]
Source = View | Contrast
Call = tuple[Sequence[Source], Sequence[Tail]]


@dataclass(eq=False)
class _Tree:
    """Some texts of one call, as one tree of tokens."""

    call: int
    sources: list[Source]
    trie: Trie

    @cached_property
    def nodes(self) -> list[int]:
        """Those whose logits are read."""
        return sorted(set(self.trie.sources))

    @cached_property
    def picks(self) -> tuple[list[int], list[int]]:
        """Each text's tokens in turn, as rows and columns of the nodes' logits."""
        row_of = {node: row for row, node in enumerate(self.nodes)}
        return [row_of[node] for node in self.trie.sources], self.trie.targets

    @cached_property
    def visible(self) -> torch.Tensor:
        """Each token sees only itself and its ancestors."""
        visible = torch.zeros(len(self.trie.tokens), len(self.trie.tokens), dtype=torch.bool)
        for path in map(torch.tensor, self.trie.paths):
            visible[path[:, None], path] = True
        return visible.tril()


def score(backbone: Backbone, calls: Sequence[Call]) -> list[list[list[list[float]]]]:
    """Log-probabilities of each text's tokens, indexed by call, source, text and token.

    Calls share their batches, however their texts differ.
    """
    flat = defaultdict[tuple[int, Source], list[float]](list)
    for call, source, picked in _picked(backbone, calls):
        flat[call, source] += picked.tolist()
    found = []
    for call, (sources, tails) in enumerate(calls):
        spans, start = {}, 0
        for index in sorted(range(len(tails)), key=tails.__getitem__):
            spans[index] = slice(start, start := start + len(tails[index][1]))
        found.append([[flat[call, own][spans[n]] for n in range(len(tails))] for own in sources])
    return found


def log_likelihood(backbone: Backbone, view: View, tails: Sequence[Tail]) -> torch.Tensor:
    """Of all the texts together, as a tensor that can be differentiated."""
    return torch.cat([picked for *_, picked in _picked(backbone, [([view], tails)])]).sum()


def _picked(
    backbone: Backbone, calls: Sequence[Call]
) -> Iterator[tuple[int, Source, torch.Tensor]]:
    """For each call and source, the log-probabilities of its sorted texts, a part at a time.

    A view runs once for a tree. Logits are large, so they are kept only while a source needs them.
    """
    budget = backbone.budget
    trees = [
        _Tree(call, list(dict.fromkeys(sources)), trie)
        for call, (sources, tails) in enumerate(calls)
        for trie in _tries(sorted(tails), budget.tokens)
    ]
    waiting = [(tree, source) for tree in trees for source in tree.sources]
    held: dict[tuple[_Tree, View], torch.Tensor] = {}
    for batch in _batches(backbone, trees):
        rows, own = backbone.start([view for _, view in batch]), [tree for tree, _ in batch]
        if backbone.maskable:
            logits = _packed(backbone, rows, own)
        else:
            logits = _forked(backbone, rows, own[0].trie, own[0].nodes).unbind()
        held.update(zip(batch, logits, strict=True))
        begun = [*takewhile(lambda pair: pair[0] in own, waiting)]  # noqa: B023
        left = []
        for tree, source in begun:
            if all((tree, view) in held for view in views_of(source)):
                parts = [held[tree, view] for view in views_of(source)]
                yield tree.call, source, distribution(source, parts)[tree.picks]
            else:
                left.append((tree, source))
        waiting[: len(begun)] = left
        held = {key: held[key] for t, s in left for v in views_of(s) if (key := (t, v)) in held}


def _tries(tails: Sequence[Tail], max_nodes: int) -> Iterator[Trie]:
    trie = Trie()
    for context, text in tails:
        if len(trie.tokens) >= max_nodes:
            yield trie
            trie = Trie()
        trie.add(context, text)
    if trie.tokens:
        yield trie


def _batches(backbone: Backbone, trees: Sequence[_Tree]) -> Iterator[list[tuple[_Tree, View]]]:
    """Runs of rows whose views have one length, within the budget once they are padded."""
    budget, batch = backbone.budget, list[tuple[_Tree, View]]()

    def fits(tree: _Tree, view: View) -> bool:
        count, widest = len(batch) + 1, max(len(t.trie.tokens) for t, _ in (*batch, (tree, view)))
        branches = 1 if backbone.maskable else len(tree.trie.paths)
        return (
            view.length == batch[0][1].length
            and (backbone.maskable or tree is batch[0][0])
            and count * widest <= budget.tokens
            and count * branches * view.length <= budget.context
        )

    for tree in trees:
        views = dict.fromkeys(view for source in tree.sources for view in views_of(source))
        # In the order of their tiles, each view can go on from the last.
        for view in sorted(views, key=lambda own: (own.length, own.tiles)):
            if batch and not fits(tree, view):
                yield batch
                batch = []
            batch.append((tree, view))
    if batch:
        yield batch


def _packed(backbone: Backbone, rows: Rows, trees: Sequence[_Tree]) -> tuple[torch.Tensor, ...]:
    """A whole tree in each row. Filler goes on the right, where no real token sees it."""
    width = max(len(tree.trie.tokens) for tree in trees)
    tokens = [(own := tree.trie.tokens) + own[-1:] * (width - len(own)) for tree in trees]
    visible = torch.eye(width, dtype=torch.bool).repeat(len(trees), 1, 1)
    keep = torch.zeros(len(trees), width, dtype=torch.bool)
    for row, tree in enumerate(trees):
        visible[row, : len(tree.visible), : len(tree.visible)] = tree.visible
        keep[row, tree.nodes] = True
    logits = backbone.extend_packed(rows, tokens, *(t.to(backbone.device) for t in (visible, keep)))
    return tuple(logits.flatten(0, -2).split([len(tree.nodes) for tree in trees]))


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

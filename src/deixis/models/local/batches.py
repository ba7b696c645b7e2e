"""Splitting batches of vision features and of cached keys and values, and joining them again."""

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import torch
from transformers import Cache

T = TypeVar("T")


def batches(
    items: Iterable[T], key: Callable[[T], Hashable], size: Callable[[T], int]
) -> Iterator[list[T]]:
    """Lists of items with equal `key`, each at most `size(its first item)` long but never empty."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    for group in groups.values():
        step = max(size(group[0]), 1)
        for start in range(0, len(group), step):
            yield group[start : start + step]


def split_features(value: Any, count: int) -> list[Any]:
    """One part for each of `count` pictures of equal size.

    Families return a tensor, a list of tensors, or such a list for each of several layers.
    """
    if isinstance(value[0], list | tuple):
        layers = [split_features(layer, count) for layer in value]
        return [list(parts) for parts in zip(*layers, strict=True)]
    step = len(value) // count
    return [value[start : start + step] for start in range(0, len(value), step)]


def join_features(parts: Sequence[Any]) -> Any:
    """The inverse of `split_features`."""
    if isinstance(parts[0], torch.Tensor):
        return torch.cat(list(parts))
    if isinstance(parts[0][0], list | tuple):
        return [join_features(layer) for layer in zip(*parts, strict=True)]
    return [tensor for part in parts for tensor in part]


def join_caches(caches: Sequence[Cache]) -> Cache:
    """A new cache with the rows of several of equal length, which stay as they are."""
    return _rebuilt(caches, torch.cat)


def cache_rows(cache: Cache, rows: Sequence[int]) -> Cache:
    """A new cache with the given rows, repeats allowed.

    Forking is the only safe way to try several continuations: a sliding-window layer cannot be
    rolled back.
    """
    return _rebuilt([cache], lambda states: states[0][list(rows)])


def cache_start(cache: Cache, length: int) -> Cache:
    """A new cache with the first tokens of one whose layers all attend in full."""
    return _rebuilt([cache], lambda states: states[0][..., :length, :])


def cache_bytes(cache: Cache) -> int:
    sizes: list[int] = []
    _rebuilt([cache], lambda states: sizes.append(states[0].nbytes))
    return sum(sizes)


def tensor_bytes(value: Any) -> int:
    """Of a tensor, or of those in lists and mappings."""
    if isinstance(value, torch.Tensor):
        return value.nbytes
    return sum(map(tensor_bytes, value.values() if isinstance(value, Mapping) else value))


def _rebuilt(caches: Sequence[Cache], combine: Callable[[list[torch.Tensor]], Any]) -> Cache:
    """Copy the first cache, with each batched tensor replaced by `combine` of all caches' own."""

    def rebuild(values: list[Any]) -> Any:
        first = values[0]
        if isinstance(first, dict):
            return {name: rebuild([value[name] for value in values]) for name in first}
        if isinstance(first, torch.Tensor) and first.ndim > 1:
            return combine(values)
        return copy.copy(first) if isinstance(first, list) else first

    result = copy.copy(caches[0])
    result.layers = [copy.copy(layer) for layer in result.layers]
    for index, layer in enumerate(result.layers):
        vars(layer).update(rebuild([vars(cache.layers[index]) for cache in caches]))
    return result


def joined(inputs: Sequence[Mapping[str, torch.Tensor]], device: torch.device) -> dict[str, Any]:
    """What a processor made of several inputs of one shape, as one batch."""
    return {name: torch.cat([own[name] for own in inputs]).to(device) for name in inputs[0]}

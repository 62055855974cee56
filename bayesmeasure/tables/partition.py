"""A partition of {0, …, n − 1}: i and j lie in one block exactly when labels[i] = labels[j]."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import count

import numpy as np

from bayesmeasure.core import Deferred

scipy = Deferred("scipy")

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ, whose multiples scatter any bit pattern
_SHORT = 64  # up to here a dict is quicker than arrays
_SAMPLE = 4096
_EARLY = 16  # k labels have usually all been seen among the first 16·k entries


class Partition:
    """The block of each index, as `labels` that use each of 0, …, `count` − 1."""

    def __init__(self, labels: np.ndarray, count: int) -> None:
        self.labels, self.count = labels, count

    @classmethod
    def whole(cls, n: int) -> "Partition":
        """The partition with one block."""
        return cls(np.zeros(n, np.intp), min(n, 1))

    @classmethod
    def discrete(cls, n: int) -> "Partition":
        """The partition into single indices."""
        return cls(np.arange(n), n)

    @classmethod
    def by_hash(cls, values: Iterable[Hashable]) -> "Partition":
        """The level sets of Python values."""
        label_of: dict[Hashable, int] = defaultdict(count().__next__)
        return cls(np.fromiter(map(label_of.__getitem__, values), np.intp), len(label_of))

    @classmethod
    def by_bytes(cls, values: np.ndarray) -> "Partition":
        """The level sets of an array whose entries have a fixed width, such as strings or dates."""
        word = np.dtype(f"u{math.gcd(values.itemsize, 8)}")
        words = np.ascontiguousarray(values).view(word).reshape(len(values), -1)
        digest = words[:, 0].astype(np.uint64)
        for more in words.T[1:]:
            digest ^= digest >> np.uint64(29)
            digest *= _GOLDEN
            digest += more
        levels = cls.by_integers(digest.view(np.int64))
        if words.shape[1] == 1 or np.array_equal(words[levels.firsts].take(levels.labels, axis=0), words):
            return levels
        return cls.by_hash(values.tolist())  # two different values have one digest

    @classmethod
    def by_integers(cls, values: np.ndarray) -> "Partition":
        """The level sets of an int64 array, without sorting it."""
        if len(values) <= _SHORT:
            return cls.by_hash(values.tolist())
        low, high = int(values.min()), int(values.max())
        if high - low > 4 * len(values):
            return cls._by_scattering(values)
        return cls._without_gaps(values - low if low else values, high - low + 1)

    @classmethod
    def _without_gaps(cls, labels: np.ndarray, size: int) -> "Partition":
        """The partition with these labels below `size`, renumbered so that none is skipped."""
        used = np.zeros(size, bool)
        used[labels[: _EARLY * size]] = True
        if not used.all():
            used[labels[_EARLY * size :]] = True
        count = int(np.count_nonzero(used))
        return cls(labels if count == size else (np.cumsum(used) - 1).take(labels), count)

    @classmethod
    def _by_scattering(cls, values: np.ndarray) -> "Partition":
        """Each value takes a slot of a hash table. Those that lose theirs to another value try again."""
        sample = values[:: 1 + len(values) // _SAMPLE].tolist()
        repetitive = len(set(sample)) < 0.9 * len(
            sample
        )  # then a small table will do, and stays in the cache
        bits = min(len(values).bit_length(), 17 if repetitive else 63)
        scattered = values.view(np.uint64) * _GOLDEN
        scattered >>= np.uint64(64 - bits)
        slots, holder = scattered.view(np.int64), np.empty(1 << bits, np.int64)
        holder[slots] = values
        lost = np.flatnonzero(holder.take(slots) != values)
        rest = cls.by_integers(values[lost])
        slots[lost] = rest.labels + (1 << bits)
        return cls._without_gaps(slots, (1 << bits) + rest.count)

    @cached_property
    def firsts(self) -> np.ndarray:
        """The first index of each block."""
        n = len(self.labels)
        firsts = np.full(self.count, n)
        for stop in (min(n, _EARLY * self.count), n):
            np.minimum.at(firsts, self.labels[:stop], np.arange(stop))
            if (firsts < n).all():
                break
        return firsts

    @cached_property
    def leaders(self) -> np.ndarray:
        """For each index, the first index of its block."""
        return self.firsts[self.labels]

    def in_order(self) -> "Partition":
        """The same blocks, numbered as they first appear."""
        rank = np.empty(self.count, np.intp)
        rank[np.argsort(self.firsts)] = np.arange(self.count)
        return Partition(rank[self.labels], self.count)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, list[int]]:
        """The indices block by block, and where each block starts among them."""
        ends = np.cumsum(np.bincount(self.labels, minlength=self.count))
        return np.argsort(self.labels, kind="stable"), [0, *ends.tolist()]

    def block(self, i: int) -> np.ndarray:
        """The indices in one block."""
        indices, starts = self._sorted
        return indices[starts[i] : starts[i + 1]]

    def blocks(self) -> list[np.ndarray]:
        return list(map(self.block, range(self.count)))

    def join(self, other: "Partition") -> "Partition":
        """The coarsest common refinement: its blocks are the nonempty intersections."""
        if other.count <= 1 or self.count == len(self.labels):
            return self
        if self.count <= 1 or other.count == len(self.labels):
            return other
        return Partition.by_integers(self.labels * other.count + other.labels)

    def meet(self, other: "Partition") -> "Partition":
        """The finest common coarsening: its blocks are the chains of overlapping blocks."""
        size = self.count + other.count
        edges = (np.ones(len(self.labels), bool), (self.labels, other.labels + self.count))
        overlaps = scipy.sparse.coo_array(edges, shape=(size, size))
        count, chain = scipy.sparse.csgraph.connected_components(overlaps, directed=False)
        return Partition(chain.astype(np.intp)[self.labels], int(count))

    def split_by(self, values: np.ndarray) -> tuple[int, int] | None:
        """Two indices of one block at which `values` differ, or None if they are constant on each."""
        differs = np.flatnonzero(values[self.leaders] != values)
        return (int(self.leaders[differs[0]]), int(differs[0])) if len(differs) else None

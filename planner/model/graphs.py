"""CUDA graphs. A search launches thousands of small kernels, and launching them takes longer than running them."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import torch
from torch import Tensor

_MAX_GRAPHS = 16
_WARM_UP_CALLS = 2


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Replays:
    """Records each function once for each set of shapes. For inference, from one thread at a time."""

    def __init__(self) -> None:
        self._recordings: dict[Hashable, _Recording] = {}
        # They may share their working memory, since each output is copied before another graph runs.
        self._pool = torch.cuda.graph_pool_handle()

    @torch.inference_mode()
    def run(self, name: str, function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        key = name, *(each.shape for each in inputs)
        if key not in self._recordings:
            if len(self._recordings) >= _MAX_GRAPHS:
                return function(*inputs)
            self._recordings[key] = self._record(function, [each.clone() for each in inputs])
        recording = self._recordings[key]
        for recorded, given in zip(recording.inputs, inputs, strict=True):
            recorded.copy_(given)
        recording.graph.replay()
        return recording.output.clone()

    def _record(self, function: Callable[..., Tensor], inputs: list[Tensor]) -> _Recording:
        # Libraries allocate on their first calls, which must come before the capture and on a side stream.
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP_CALLS):
                function(*inputs)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool):
            output = function(*inputs)
        return _Recording(graph, inputs, output)

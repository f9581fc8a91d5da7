"""What one prediction costs, in a way that does not depend on the machine."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count


class PeakMemory(TorchDispatchMode):
    """The most bytes that tensors made inside the block held at once."""

    def __init__(self) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.peak_bytes = 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **kwargs or {})
        given = {x.untyped_storage().data_ptr() for x in args if torch.is_tensor(x)}
        for tensor in filter(torch.is_tensor, result if isinstance(result, tuple) else [result]):
            storage = tensor.untyped_storage()
            if (address := storage.data_ptr()) not in given and address not in self.live:
                self.live[address] = storage.nbytes()
                weakref.finalize(storage, self.live.pop, address)
        self.peak_bytes = max(self.peak_bytes, sum(self.live.values()))
        return result


def count_parameters(model: torch.nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def measure_cost(model: torch.nn.Module, run: Callable[[], Any]) -> dict[str, int]:
    """FLOPs are those of convolutions and matrix products, at two for each multiply-add."""
    # torch counts attention on other devices only.
    attention = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    formulas = {attention: lambda q, k, v, *_, **__: sdpa_flop_count(q, k, v)}
    # The counter fails on a view of a trainable weight, such as learnt queries, without gradients.
    trainable = [p.requires_grad_(False) for p in model.parameters() if p.requires_grad]
    with FlopCounterMode(display=False, custom_mapping=formulas) as flops, PeakMemory() as memory:
        run()
    for parameter in trainable:
        parameter.requires_grad_()
    return {"flops": flops.get_total_flops(), "peak_bytes": memory.peak_bytes}

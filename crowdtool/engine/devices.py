"""The device that trains and tests."""

import torch
from mmengine.device import utils as mmengine_devices

from crowdtool.errors import InputError


def use_device(name: str | None, distributed: bool = False) -> torch.device:
    """Make mmengine use this device: by default a CUDA GPU if there is one, and else the CPU.

    Left to itself it would also pick Apple's MPS, which lacks the float64 that the models use.
    """
    name = str(name or ("cuda" if torch.cuda.is_available() else "cpu")).lower()
    try:
        device = torch.device(name)
        if distributed and device.index is not None:
            raise RuntimeError("each process takes its own, so leave out the number")
        if device.type == "mps":
            raise RuntimeError("it has no float64, which training and testing need")
        if device.type != "cuda" or not torch.cuda.is_available() or not distributed:
            torch.zeros(1, dtype=torch.float64, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].partition(". ")[0].rstrip(".")
        raise InputError(f"Cannot use the device '{name}': {cause}. Try --device cpu.") from error
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    mmengine_devices.DEVICE = device.type  # it has no setting for this
    return device

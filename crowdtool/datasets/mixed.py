"""Several datasets as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from crowdtool.datasets.sampler import Draw
from crowdtool.errors import InputError
from crowdtool.registry import DATASETS


@DATASETS.register_module()
class Mixed(Dataset[Any]):
    """Every sample of each of `parts`, which maps names to dataset configs.

    Args:
        odds: by name, how often training draws from each part. By default, as it is large.
    """

    def __init__(
        self, parts: dict[str, dict[str, Any]], odds: dict[str, float] | None = None
    ) -> None:
        self.parts = {name: DATASETS.build(config) for name, config in parts.items()}
        sizes = np.array([len(part) for part in self.parts.values()])
        if odds is not None and (odds.keys() != parts.keys() or min(odds.values()) <= 0):
            raise InputError(f"odds needs a number above 0 for each of {', '.join(parts)}.")
        self.starts = np.r_[0, np.cumsum(sizes)]
        self.weights = (
            None if odds is None else np.repeat([odds[name] for name in parts] / sizes, sizes)
        )

    @property
    def metainfo(self) -> dict[str, Any]:
        protocols = [part.metainfo for part in self.parts.values()]

        def joined(key: str, separator: str) -> str:
            return separator.join(dict.fromkeys(str(protocol[key]) for protocol in protocols))

        return protocols[0] | {
            "dataset": joined("dataset", " + "),
            "simulated": any(protocol["simulated"] for protocol in protocols),
            "label_rule": joined("label_rule", " "),
            "frames": sum(protocol["frames"] for protocol in protocols),
            "parts": dict(zip(self.parts, protocols)),
        }

    def frame_keys(self) -> list[str]:
        return [key for part in self.parts.values() for key in part.frame_keys()]

    def mean_volumes(self) -> dict[str, float]:
        return next(filter(None, (part.mean_volumes() for part in self.parts.values())), {})

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, key: int | Draw) -> Any:
        index = key.frame if isinstance(key, Draw) else key
        number = int(np.searchsorted(self.starts, index, "right")) - 1
        parts: Sequence[Any] = list(self.parts.values())
        own = index - int(self.starts[number])
        return parts[number][key._replace(frame=own) if isinstance(key, Draw) else own]

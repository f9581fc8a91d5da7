"""A multi-view dataset as single images."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from mmengine.logging import print_log

from crowdtool.datasets.base import CrowdDataset
from crowdtool.errors import InputError
from crowdtool.registry import DATASETS
from crowdtool.structures import CrowdSample


@DATASETS.register_module()
class RigViews(CrowdDataset):
    """Every view of every frame, with the heads that it shows.

    Args:
        rig: the multi-view dataset's config, without `data_root` and `split`.
        epoch_share: an epoch draws this share of the images. SynMVCrowd's draws 10 frames in 200.
    """

    label_rule = "The count is every labelled head that the view shows."
    size_bins = (0, 400, 700)  # SynMVCrowd's sparse, medium and congested

    def __init__(
        self,
        rig: dict[str, Any],
        data_root: str,
        split: str,
        epoch_share: float = 1.0,
        hold_out: bool = True,
        **options: Any,
    ) -> None:
        shared = {"data_root": data_root, "split": split} | (
            {} if hold_out else {"hold_out": False}
        )
        self.rig = DATASETS.build({**rig, **shared})
        about, self.how_to_get = self.rig.metainfo, self.rig.how_to_get
        self.title, self.simulated = f"{about['dataset']}, single views", about["simulated"]
        super().__init__(self.rig.root, split, **options)
        self.epoch_size = max(round(epoch_share * len(self)), 1)

    def list_frames(self) -> Any:
        """(N, 2) the index of a frame, and of one of its views."""
        counts = [len(self.rig.list_views(frame)) for frame in self.rig.frames]
        views = np.concatenate([np.arange(count) for count in counts])
        return np.column_stack([np.repeat(np.arange(len(counts)), counts), views])

    def frame_keys(self) -> list[str]:
        keys = self.rig.frame_keys()
        return [keys[frame] for frame, _ in self.frames]

    def load(self, index: int, rng: np.random.Generator | None, spare: bool = True) -> CrowdSample:
        frame, view = self.rig.frames[self.frames[index][0]], self.frames[index][1]
        labels = self.rig.read_view(frame, self.rig.list_views(frame)[view])
        if labels.head_px is None:
            raise InputError(f"{labels.image} has no heads labelled in the image.")
        try:
            sample = self.sized(labels.image, partial(self.rig.read_image, labels))
        except InputError as error:
            if not (spare and self.rig.skips_unreadable_images):
                raise
            print_log(f"{error} The next image takes its place.", "current", logging.WARNING)
            return self.load((index + 1) % len(self), rng, spare=False)
        return replace(sample, human_num=sample.labels.count)

"""Any timm network as a feature pyramid."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

import timm
from torch import Tensor, nn

from crowdtool.errors import InputError, check_choice, did_you_mean
from crowdtool.io.files import reading
from crowdtool.registry import MODELS

# A pyramid has no classifier, so timm's warning about those unused weights would only alarm.
logging.getLogger("timm.models._builder").addFilter(
    lambda record: not record.getMessage().startswith("Unexpected keys")
)


@MODELS.register_module()
class TimmPyramid(nn.Module):
    """Any of timm's networks as a backbone.

    Returns one map per stride, finest first, and declares `channels` and `strides`.

    Args:
        name: a timm model, with its weights tag.
        pretrained: True downloads ImageNet weights when training starts; a path reads the same
            file from disk; False leaves the weights random.
        frozen: names of the network's top-level layers that do not train.
        frozen_norm: batch norms keep their ImageNet statistics and weights.
        options: passed to `timm.create_model`.
    """

    def __init__(
        self,
        name: str,
        pretrained: bool | str = True,
        strides: Sequence[int] = (4, 8, 16, 32),
        frozen: Sequence[str] = (),
        frozen_norm: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        if not timm.is_model(name):
            hint = did_you_mean(name.split(".")[0], timm.list_models())
            raise InputError(f"timm has no backbone '{name}'. {hint}")
        self.name, self.pretrained, self.options = name, pretrained, options
        self.strides, self.frozen_norm = tuple(strides), frozen_norm
        try:
            self.net = self._create()
        except (RuntimeError, TypeError) as error:
            raise InputError(f"timm cannot build '{name}' as a pyramid: {error}") from error
        info = self.net.feature_info
        deepest = {stride: index for index, stride in enumerate(info.reduction())}
        if not deepest.keys() >= set(strides):
            raise InputError(
                f"Backbone '{name}' has strides {sorted(deepest)}, not all of {self.strides}. "
                "Choose another backbone or other strides."
            )
        self.picks = [deepest[stride] for stride in strides]
        self.channels = tuple(info.channels()[index] for index in self.picks)
        layers = dict(self.net.named_children())
        for layer in frozen:
            layers[check_choice("layer to freeze", layer, layers)].requires_grad_(False)

    def _create(self, **weights: Any) -> Any:
        # timm would spend seconds on the 120 M weights of a VGG classifier, and then drop them.
        slim: Any = {"mlp_ratio": 1 / 4096} if self.name.startswith("vgg") and not weights else {}
        net = timm.create_model(self.name, features_only=True, **slim | self.options, **weights)
        return timm.layers.freeze_batch_norm_2d(net) if self.frozen_norm else net

    def init_weights(self) -> None:
        if isinstance(self.pretrained, str):
            self._load(Path(self.pretrained))
        elif self.pretrained:
            try:
                self.net.load_state_dict(self._create(pretrained=True).state_dict())
            except Exception as error:  # the hub client raises many kinds
                raise InputError(
                    f"Cannot download the ImageNet weights of '{self.name}' "
                    f"({type(error).__name__}). Check the network, or fetch model.safetensors from "
                    f"https://huggingface.co/timm/{self.name} and pass "
                    "--cfg-options model.backbone.pretrained=FILE."
                ) from error

    def _load(self, path: Path) -> None:
        with reading(path, f"file of '{self.name}' weights"):
            path.stat()
            timm.models.load_state_dict(str(path))
        source: dict[str, Any] = {"pretrained": True, "pretrained_cfg_overlay": {"file": str(path)}}
        try:
            # Some pyramids skip missing keys silently; the whole classifier never does.
            timm.create_model(self.name, **source)
        except (RuntimeError, KeyError) as error:
            raise InputError(
                f"{path} does not hold the weights of '{self.name}' "
                f"({shorten(str(error), 200)}). Give that model's file."
            ) from error
        self.net.load_state_dict(self._create(**source).state_dict())

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.net(images)
        if getattr(self.net, "output_fmt", None) == "NHWC":
            return [maps[index].permute(0, 3, 1, 2) for index in self.picks]
        return [maps[index] for index in self.picks]


class _Unfused(nn.Module):
    """An HRNet module that runs its branches side by side without mixing them."""

    def __init__(self, branches: nn.ModuleList) -> None:
        super().__init__()
        self.branches = branches

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [branch(x) for branch, x in zip(self.branches, maps)]


@MODELS.register_module()
class HRNetPyramid(TimmPyramid):
    """HRNet as STEERER uses it: raw branches, bilinear fusion and none in the last module."""

    def __init__(self, name: str = "hrnet_w48.ms_in1k", pretrained: bool | str = True) -> None:
        super().__init__(name, pretrained, feature_location="")

    def _create(self, **weights: Any) -> Any:
        net = super()._create(**weights)
        net.stage4[-1] = _Unfused(net.stage4[-1].branches)
        for module in net.modules():
            if isinstance(module, nn.Upsample):
                module.mode = "bilinear"
            elif isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.01
        return net


@MODELS.register_module()
class VGGPyramid(TimmPyramid):
    """VGG as STEERER uses it: stride 32 comes from a second copy of the last stage."""

    def __init__(self, name: str = "vgg19_bn.tv_in1k", pretrained: bool | str = True) -> None:
        super().__init__(name, pretrained, strides=(4, 8, 16), out_indices=(2, 3, 4))
        self.extra_stage = self._copy_last_stage()
        self.strides, self.channels = (*self.strides, 32), (*self.channels, self.channels[-1])

    def _copy_last_stage(self) -> nn.Sequential:
        layers = list(self.net.children())
        start = max(i for i, layer in enumerate(layers) if isinstance(layer, nn.MaxPool2d))
        return copy.deepcopy(nn.Sequential(*layers[start:]))

    def init_weights(self) -> None:
        super().init_weights()
        self.extra_stage.load_state_dict(self._copy_last_stage().state_dict())

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = super().forward(images)
        return [*maps, self.extra_stage(maps[-1])]


@MODELS.register_module()
class DilatedResNet(TimmPyramid):
    """ResNet-18 or 34 at stride 8 as MVDet has it: only a block's first convolution is dilated."""

    def __init__(self, name: str = "resnet18.a1_in1k", pretrained: bool | str = True) -> None:
        super().__init__(name, pretrained, strides=(8,), output_stride=8)
        for block in (*self.net.layer3, *self.net.layer4):
            block.conv2.dilation = block.conv2.padding = (1, 1)

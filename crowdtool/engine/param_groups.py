"""Each parameter's learning rate and weight decay, from `optim_wrapper.paramwise_cfg`."""

from typing import Any

from mmengine import optim
from mmengine.model import is_model_wrapper
from torch import Tensor, nn

from crowdtool.errors import InputError, check_choice
from crowdtool.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS

_DECAYS = ("norm_decay_mult", "bias_decay_mult", "dwconv_decay_mult", "flat_decay_mult")
_SETTINGS = ("custom_keys", "bias_lr_mult", "bypass_duplicate", *_DECAYS)
_NORMS = (nn.modules.batchnorm._NormBase, nn.GroupNorm, nn.LayerNorm)


def _check(
    paramwise: dict[str, Any], known: tuple[str, ...], optimizer: dict[str, Any], model: nn.Module
) -> None:
    """mmengine passes over a misspelt setting, and a key that names no parameter."""
    multipliers = [item for item in paramwise.items() if item[0].endswith("_mult")]
    for setting in paramwise:
        check_choice("setting of paramwise_cfg", setting, known)
    for key, own in paramwise.get("custom_keys", {}).items():
        if not any(key in name for name, _ in model.named_parameters()):
            parts = ", ".join(name for name, part in model.named_children() if [*part.parameters()])
            raise InputError(
                f"paramwise_cfg.custom_keys: no parameter's name holds '{key}'. "
                f"The model's parts are {parts}."
            )
        if not isinstance(own, dict):
            raise InputError(f"paramwise_cfg.custom_keys.{key}: expected dict(lr_mult=...).")
        for setting in own:
            check_choice(f"setting of custom_keys.{key}", setting, ("lr_mult", "decay_mult"))
        multipliers += own.items()
    for setting, value in multipliers:
        if not isinstance(value, int | float) or value < 0:
            raise InputError(f"paramwise_cfg: {setting} is {value!r}. Give a number from 0 up.")
        if setting.endswith("decay_mult") and value and "weight_decay" not in optimizer:
            raise InputError(f"paramwise_cfg: {setting} needs the optimizer's weight_decay.")


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class GroupedConstructor:
    """mmengine's `paramwise_cfg` and `backbone_lr_mult`; by default biases and norms do not decay.

    Parameters with the same settings share a group, so a fused optimiser pays off.
    """

    def __init__(
        self, optim_wrapper_cfg: dict[str, Any], paramwise_cfg: dict[str, Any] | None = None
    ) -> None:
        self.wrapper = {"type": "OptimWrapper", **optim_wrapper_cfg}
        self.paramwise = paramwise_cfg or {}

    def _multipliers(self, name: str, parameter: Tensor, owner: nn.Module) -> tuple[float, float]:
        """Of the learning rate and the weight decay, in mmengine's order of precedence."""
        is_norm, is_bias = isinstance(owner, _NORMS), name.endswith(".bias")
        is_dwconv = isinstance(owner, nn.Conv2d) and owner.in_channels == owner.groups
        given: dict[str, Any] = {"flat_decay_mult": 0.0} | self.paramwise
        kinds = zip(_DECAYS, (is_norm, is_bias, is_dwconv, parameter.ndim <= 1))
        decay = next((given[kind] for kind, applies in kinds if applies and kind in given), 1.0)
        lr = given.get("backbone_lr_mult", 1.0) if "backbone" in name.split(".") else 1.0
        lr *= given.get("bias_lr_mult", 1.0) if is_bias and not is_norm else 1.0
        custom = given.get("custom_keys", {})
        longest = max((key for key in sorted(custom) if key in name), key=len, default=None)
        own = custom.get(longest, {})
        return own.get("lr_mult", lr), own.get("decay_mult", decay)

    def __call__(self, model: Any) -> optim.OptimWrapper:
        model, settings = (
            model.module if is_model_wrapper(model) else model,
            self.wrapper["optimizer"],
        )
        _check(self.paramwise, (*_SETTINGS, "backbone_lr_mult"), settings, model)
        groups: dict[tuple[Any, ...], dict[str, Any]] = {}
        for name, parameter in model.named_parameters():
            owner = model.get_submodule(name.rpartition(".")[0])
            lr, decay = self._multipliers(name, parameter, owner)
            if lr == 0:  # a schedule's floor would lift a rate of 0
                parameter.requires_grad_(False)
                continue
            rates = {
                "lr": settings["lr"] * lr,
                "weight_decay": settings.get("weight_decay", 0.0) * decay,
            }
            # Stored optimisers keep the backbone apart even at the same rate.
            key = "backbone" in name.split("."), lr, decay
            groups.setdefault(key, {"params": [], **rates})["params"].append(parameter)
        if not groups:
            raise InputError("paramwise_cfg leaves no parameter to train.")
        optimizer = OPTIMIZERS.build({**settings, "params": list(groups.values())})
        return OPTIM_WRAPPERS.build(self.wrapper | {"optimizer": optimizer})


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class DefaultOptimWrapperConstructor(optim.DefaultOptimWrapperConstructor):
    """mmengine's, with `paramwise_cfg` checked, and a rate of 0 kept under any schedule."""

    def add_params(
        self, params: list[dict], module: nn.Module, prefix: str = "", **more: Any
    ) -> None:  # type: ignore[override]
        if not prefix:
            _check(self.paramwise_cfg, _SETTINGS, self.optimizer_cfg, module)
        super().add_params(params, module, prefix, **more)
        for group in params if not prefix else ():
            if group.get("lr") == 0:
                group["params"][0].requires_grad_(False)

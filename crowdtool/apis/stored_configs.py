"""The config in a checkpoint or weights file. It is data: nothing in it is run or imported."""

import ast
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from crowdtool.errors import InputError
from crowdtool.io.files import reading

# Where training took its first weights from. These may be paths on the machine that trained.
_INITIAL = ("init_cfg", "checkpoint_path", "pretrained_cfg", "pretrained_cfg_overlay")
# Settings that only training or scoring against labels can use, and their values without.
_FOR_PREDICTION = {"pretrained": False, "true_boxes": False}
_MMDETS_OWN = re.compile(r"mmdet::[\w/-]+\.py")


def _value(node: ast.expr) -> Any:
    """Literals and `dict(...)`, which is all that mmengine writes for plain settings."""
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=[] | [ast.Dict()] as args):
            keywords = {keyword.arg: _value(keyword.value) for keyword in node.keywords}
            return (_value(args[0]) if args else {}) | keywords
        case ast.Dict():
            return {ast.literal_eval(k or node): _value(v) for k, v in zip(node.keys, node.values)}
        case ast.List() | ast.Tuple():
            return [_value(item) for item in node.elts]
        case ast.Name(id="inf"):
            return float("inf")
    return ast.literal_eval(node)


def stored_model(record: dict[str, Any], path: Path) -> dict[str, Any]:
    """The `model` of the config text in a checkpoint's record."""
    if "cfg" not in record:
        raise InputError(f"{path} does not hold its config. Name that with --config.")
    with reading(path, "checkpoint's config"):
        for statement in ast.parse(record["cfg"]).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id="model")], value=ast.Call() as model):
                    return _value(model)
        raise KeyError("model")


def in_built_order(node: Any, modules: Sequence[str], prefix: str = "") -> Any:
    """With each `Chain`'s necks in the order of the trained model's `modules`.

    A chain runs its necks in the order of its keys, and mmengine sorts keys when it writes them.
    """
    if not isinstance(node, dict):
        return node
    keys = list(node)
    if node.get("type") == "Chain":
        necks = [key for key in keys if isinstance(node[key], dict)]
        keys = [key for key in keys if key not in necks]
        keys += sorted(necks, key=lambda neck: modules.index(prefix + neck))
    return {key: in_built_order(node[key], modules, f"{prefix}{key}.") for key in keys}


def for_prediction(node: Any) -> Any:
    """A model's config without what only training uses, so that it builds on any machine."""
    if isinstance(node, list | tuple):
        return [for_prediction(child) for child in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") == "DomainAdapter":
        return for_prediction(node["estimator"])
    dropped = (*_INITIAL, "label_body", *(["frozen"] if "checkpoint_path" in node else []))
    return {
        key: _FOR_PREDICTION[key] if key in _FOR_PREDICTION else for_prediction(value)
        for key, value in node.items()
        if key not in dropped
    }


def _has_names(node: Any) -> bool:
    """Any text, but the names of norm layers."""
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    named = isinstance(node, str) and node not in ("BN", "SyncBN", "GN")
    return named or any(map(_has_names, children))


def foreign_parts(node: Any, known: Container[str]) -> Iterator[str]:
    """The parts that could make building `node` import a module or run a config file.

    These are all types but the `known` ones, and all of MMDetection but its own configs.
    """
    if isinstance(node, dict):
        if "_scope_" in node:
            yield f"{node['_scope_']}.{node.get('type')}"
        elif "type" in node and str(node["type"]) not in known:
            yield str(node["type"])
        if "mmdet_config" in node:
            own = _MMDETS_OWN.fullmatch(str(node["mmdet_config"]))
            if not own or _has_names(node.get("changes")):
                yield f"{node.get('type')} with an MMDetection config of its own"
            return
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from foreign_parts(child, known)


def without_foreign_losses(node: Any, known: Container[str]) -> Any:
    """Prediction calls no loss, so `NoLoss` can stand in for one whose code is not at hand."""
    if not isinstance(node, dict):
        return node
    return {
        key: {"type": "NoLoss"}
        if key in ("loss", "feature_loss") and any(foreign_parts(value, known))
        else without_foreign_losses(value, known)
        for key, value in node.items()
    }

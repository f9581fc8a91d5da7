"""Edits of typed YAML, against the same edits of what PyYAML reads from it."""

import random
import re

import pytest
import yaml

from crowdtool.io.yaml_edits import renamed, with_item, with_value, without

TYPED = """\
---
# above all
Name:   'Hall: east'   # aligned
empty:
cameras:
    01:   # a number
        source: "rtsp://me:p#ss@cam/1"
        blind:
        - [[0, 0], [1, 0]]   # pillar
        -   [[2, 2], [3, 2]]
    # between cameras
    NO: {source: a.mp4, fps: 2.50,  # in brackets
         size: [4, 3], }

zones:
  deck:
    corners:
      - [0, 0]  # by the door
      - - 1
        - 2
    note: |
      two lines
      # of text
    limit: 3
# last of all"""
VALUES = 7, 2.5, 1e-05, "no", "a, b: #c", "it's\n<b>", "Zugang Süd", [[1, 2]], [], {"k": {"j": [1]}}


def read(text):
    return yaml.load(text, yaml.BaseLoader)


def places(node, keys=()):
    for key in node if isinstance(node, dict) else range(len(node) * isinstance(node, list)):
        yield node, (*keys, key)
        yield from places(node[key], (*keys, key))


def comments(text):
    return sorted(re.findall(r"(?<!\S)# (?!of text).*", text))


@pytest.mark.parametrize("seed", range(40))
def test_edits_change_what_they_name_and_no_comment(seed):
    rng, text = random.Random(seed), TYPED
    for step in range(4):
        wanted = read(text)
        (parent, keys), value = rng.choice(list(places(wanted))), rng.choice(VALUES)
        key, as_read, before = keys[-1], read(yaml.safe_dump(value)), comments(text)
        how = rng.choice(["set", "add", "remove"])
        if how == "remove":
            text, before = without(text, keys), None
            del parent[key]
        elif how == "set":
            text, parent[key] = with_value(text, keys, value), as_read
        elif isinstance(parent, list):
            text = with_item(text, keys[:-1], value)
            parent.append(as_read)
        else:
            name = f"new: {step}"
            text, parent[name] = with_value(text, [*keys[:-1], name], value), as_read
        assert read(text) == wanted and repr(read(text)) == repr(wanted), text  # in order too
        assert before in (None, comments(text))


def test_all_else_stays_character_for_character():
    assert with_value(TYPED, ["name"], "Hall") == TYPED.replace("'Hall: east'", "Hall")
    assert renamed(TYPED, ["zones", "deck"], "no") == TYPED.replace("deck:", "'no':")
    assert without(TYPED, ["zones", "deck", "limit"]) == TYPED.replace("    limit: 3\n", "")
    assert "# between cameras\n" in without(TYPED, ["cameras", "01"])


@pytest.mark.parametrize("text", ["", "# mine\n", "zones: {}\n", "zones:\n"])
def test_a_file_grows_from_nothing(text):
    grown = with_value(text, ["zones", "gate", "limit"], 2)
    assert grown == "# mine\n" * ("#" in text) + "zones:\n  gate:\n    limit: 2\n"

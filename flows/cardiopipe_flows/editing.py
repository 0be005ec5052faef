"""Changes to `params.yaml` that keep its comments and layout."""

from collections.abc import Callable
from io import StringIO
from typing import Any

from ruamel.yaml import YAML, CommentedMap


def edited(text: str, change: Callable[[Any], None]) -> str:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 10_000
    tree = yaml.load(text)
    # With its last study deleted, the section is a bare `studies:`.
    if tree.get("studies", {}) is None:
        tree["studies"] = CommentedMap()
    change(tree)
    yaml.dump(tree, result := StringIO())
    return result.getvalue()

"""Reading YAML so that ids and names stay as they were typed. YAML itself turns 000000 into 0, and 1.10 into 1.1."""

import re
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

_TEXT_KEYS = re.compile(
    r"""
    data/(source|items|users|friends|providers|sheet|merge_items_by|separator|time_format)
    | data/(anonymous|missing_values|list_values|categories)
    | data/(where|columns)/.*
    | data/(groups|segments)(/column|/values)?
    | policies/.*/(rules/(blocked|pinned/.*)|user_features|item_features)
    | simulation/(arms/.*|estimate|tests/.*/(control|treatment))
    | world/logged_under
    | offline/baseline
    | tune/policy
    | evidence/(random_exposure|ab_tests/(control|treatment))
    """,
    re.VERBOSE,
)
"""The values under these keys, which are joined by slashes here, are ids or names."""
_TAG = "tag:yaml.org,2002:"


def load_yaml(text: str | bytes, keys: Sequence[str] = ()) -> Any:
    """Read a scenario, or the value that stands in one under these keys."""
    yaml = YAML()
    root = yaml.compose(text)
    if root is None:
        return None
    _keep_text(root, "/".join(keys), is_entry=False, seen=set())
    return yaml.constructor.construct_document(root)


def _keep_text(node: Node, path: str, is_entry: bool, seen: set[tuple[int, bool]]) -> None:
    """Mark as text every key below this node, and every value that is an id or a name.

    Args:
        node: A node of the parsed YAML.
        path: The keys that lead to it, joined by slashes.
        is_entry: Whether it is an entry of a list.
        seen: The nodes that have been visited, to which an alias may lead again.
    """
    is_text = bool(_TEXT_KEYS.fullmatch(path))
    if isinstance(node, ScalarNode):
        # An empty value still means none, but in a list of ids NULL is a word like any other.
        is_none = node.tag == f"{_TAG}null" and not (is_entry and node.value.isalpha())
        if is_text and not is_none and str(node.tag).startswith(_TAG):
            node.tag = f"{_TAG}str"
        return
    if (id(node), is_text) in seen:  # through an alias
        return
    seen.add((id(node), is_text))
    if isinstance(node, SequenceNode):
        for entry in node.value:
            _keep_text(entry, path, is_entry=True, seen=seen)
    elif isinstance(node, MappingNode):
        for key, value in node.value:
            if key.tag == f"{_TAG}merge":
                _keep_text(value, path, is_entry=False, seen=seen)
            elif isinstance(key, ScalarNode):
                key.tag = f"{_TAG}str"
                _keep_text(value, f"{path}/{key.value}".removeprefix("/"), is_entry=False, seen=seen)

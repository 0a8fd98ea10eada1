"""Takes nested tuples, lists and dictionaries apart into their leaves, and puts them together."""

from collections.abc import Callable, Iterator
from typing import Any

# None stands for a leaf. Otherwise it is a container's type, its keys and its children, or the type
# of any other value, that value and None.
Structure = tuple[type, Any, Any] | None


def flatten(tree: Any, leaves: list[Any], is_leaf: Callable[[Any], bool]) -> Structure:
    """Appends the leaves to the list, and gives the rest of the tree."""
    if is_leaf(tree):
        leaves.append(tree)
        return None
    kind = type(tree)
    if kind is tuple or kind is list or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        return kind, None, tuple([flatten(item, leaves, is_leaf) for item in tree])
    if isinstance(tree, dict):
        children = tuple([flatten(item, leaves, is_leaf) for item in tree.values()])
        return kind, tuple(tree), children
    return kind, tree, None


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, value, children = structure
    if children is None:
        return value
    items = [unflatten(child, leaves) for child in children]
    if value is not None:
        tree = kind()
        for key, item in zip(value, items, strict=True):
            tree[key] = item
        return tree
    return kind(items) if kind is tuple or kind is list else kind(*items)


def leaves_like(structure: Structure, tree: Any, what: str) -> list[Any]:
    """The leaves of a tree that must have this structure, in whatever order its keys are."""
    if structure is None:
        if isinstance(tree, tuple | list | dict | None):
            raise TypeError(f"{what} has a {type(tree).__name__} where an array belongs")
        return [tree]
    kind, keys, children = structure
    if children is None:
        if tree is not keys and (type(tree) is not kind or tree != keys):
            raise TypeError(f"{what} has {tree!r} in the place of {keys!r}, which cannot change")
        return []
    if keys is None and isinstance(tree, tuple | list) and len(tree) == len(children):
        items = list(tree)
    elif keys is not None and isinstance(tree, dict) and set(tree) == set(keys):
        items = [tree[key] for key in keys]
    else:
        raise TypeError(f"{what} does not match a {kind.__name__} of {keys or len(children)}")
    pairs = zip(children, items, strict=True)
    return [leaf for child, item in pairs for leaf in leaves_like(child, item, what)]

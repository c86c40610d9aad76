"""Changes one value of JSON or MessagePack. Most changes to their bytes would only be malformed."""

import copy
from random import Random

import msgspec

ODD_VALUES = (
    *(None, True, False, 0, 1, -1, 255, 2**21 - 2, 2**21, 2**31, 2**32, 2**63, 2**64 - 1),
    *(0.5, -1e308, 1e39, "", " ", "a", "\0", "▁", "é" * 70, "<0x41>", "\U0010ffff", [], [[]], {}),
)


def mutate_tree(data: bytes, random: Random) -> bytes | None:
    for codec in (msgspec.json, msgspec.msgpack):
        try:
            tree = codec.decode(data)
            if isinstance(tree, dict) and tree:
                _change(tree, random)
                return codec.encode(tree)
        except (msgspec.MsgspecError, ValueError, TypeError, OverflowError, RecursionError):
            pass
    return None


def _change(tree, random):
    parent, key = _somewhere(tree, random)
    other_parent, other_key = _somewhere(tree, random)
    other = copy.deepcopy(other_parent[other_key])
    match random.randrange(6):
        case 0:
            del parent[key]
        case 1:
            parent[key] = other
        case 2 if isinstance(parent, list):
            parent.insert(key, copy.deepcopy(random.choice(parent)))
        case 2:
            parent[other if isinstance(other, str) else str(other_key)] = parent[key]
        case 3 if isinstance(parent[key], str | bytes) and parent[key]:
            at = random.randrange(len(parent[key]))
            parent[key] = parent[key][:at] + parent[key][random.randrange(at + 3) :]
        case _:
            parent[key] = copy.deepcopy(random.choice(ODD_VALUES))


def _somewhere(node, random):
    """A container and a key of it. Going down by levels keeps a vocabulary from being all."""
    while True:
        key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        child = node[key]
        if not (child and isinstance(child, dict | list)) or random.random() < 0.15:
            return node, key
        node = child

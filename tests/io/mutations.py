"""Damage a ZIP archive of ``.npy`` and JSON members, one change at a time, leaving the archive itself valid.

for change in mutants(original, path := tmp_path / "mutant.tubes", n_mutants=300):
    ...  # Load path. `change` says what was done to it, for the message of an assertion.
"""

import io
import json
import random
from zipfile import ZipFile

import numpy as np

_INTEGERS = (-1, 0, 1, 255, 2**15, 2**16 - 1, 2**31 - 1, -(2**31), 2**40, 2**63 - 1)
_FLOATS = (np.nan, np.inf, -np.inf, -1.0, 0.0, 1e30)
_JSON_VALUES = (None, True, -1, 0, 1.5, float("nan"), 2**31, 10**30, "", "text", [], [[]], [-1, 10**6], {})


def read_members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def _decode(name, content):
    return np.load(io.BytesIO(content), allow_pickle=False) if name.endswith(".npy") else json.loads(content)


def _encode(name, value):
    if isinstance(value, bytes):
        return value
    if not name.endswith(".npy"):
        return json.dumps(value).encode()
    np.save(buffer := io.BytesIO(), value)
    return buffer.getvalue()


def rewrite(original, path, changes):
    """Copy an archive with chosen changes: for a member's name, a function of its array or JSON, or None to drop it."""
    members = read_members(original)
    for name, change in changes.items():
        if change is None:
            del members[name]
        else:
            members[name] = _encode(name, change(_decode(name, members[name])))
    write_members(path, members)


def claiming_shape(array, shape):
    """Return a ``.npy`` file with an array's data, whose header claims another shape."""
    header = np.lib.format.header_data_from_array_1_0(array) | {"shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue() + array.tobytes()


def _with_one_value(array, rng):
    changed, index = array.copy(), rng.randrange(array.size)
    values = changed
    if array.dtype.names:
        values = changed[rng.choice(array.dtype.names)]
    old = values.flat[index]
    if values.dtype.kind == "f":
        value = rng.choice(_FLOATS)
    elif values.dtype.kind in "iu":
        limits = np.iinfo(values.dtype)
        near = (int(old) - 1, int(old) + 1, array.size, int(values.max()) + 1)
        value = min(max(rng.choice(_INTEGERS + near * 2), limits.min), limits.max)
    else:
        value = not old
    with np.errstate(over="ignore"):
        values.flat[index] = value
    return changed, f"element {index} is {value}"


def _with_another_type(array, rng):
    dtype = rng.choice(["bool", "int8", "uint8", "int64", "uint64", ">i4", "float16", "float64", "U4", "object"])
    with np.errstate(all="ignore"):
        return (np.zeros(array.shape) if array.dtype.names else array).astype(dtype), f"its type is {dtype}"


def _mutate_array(array, rng):
    if array.size and rng.random() < 0.5:
        return _with_one_value(array, rng)
    if rng.random() < 0.25:
        return _with_another_type(array, rng)
    rows = np.atleast_1d(array)
    changes = {
        "it lacks its last row": lambda: rows[:-1],
        "it lacks its last column": lambda: rows[..., :-1],
        "it is empty": lambda: rows[:0],
        "it is doubled": lambda: np.concatenate([rows, rows]),
        "it is reversed": lambda: rows[::-1],
        "it is transposed": lambda: rows.T,
        "it is flat": rows.ravel,
        "it has another axis": lambda: array[None],
        "it is zero": lambda: np.zeros_like(array),
        "it is one number": lambda: np.zeros((), array.dtype),
        "its header claims terabytes": lambda: claiming_shape(array, (2**40, *array.shape[1:])),
        "it is empty with a vast axis": lambda: claiming_shape(rows[:0], (0, 2**40, *array.shape[2:])),
    }
    change = rng.choice(list(changes))
    return changes[change](), change


def _places(value, trail=()):
    """Yield each container in a JSON value with each of its keys, and the trail of keys that leads there."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key, (*trail, key)
        yield from _places(value[key], (*trail, key))


def _mutate_json(document, rng):
    root = [document]
    container, key, trail = rng.choice(list(_places(root)))
    old = container[key]
    if container is not root and rng.random() < 0.15:
        del container[key]
        return document, f"{trail[1:]} is gone"
    near = [old - 1, old + 1, 2 * old] if isinstance(old, int | float) else []
    near = [old[::-1], old + old] if isinstance(old, list) else near
    container[key] = rng.choice(near if near and rng.random() < 0.5 else _JSON_VALUES)
    return root[0], f"{trail[1:]} is {container[key]!r:.60}"


def mutants(original, path, n_mutants, seed=0):
    """Write one changed copy of ``original`` after another to ``path``, and yield a description of each."""
    members, rng = read_members(original), random.Random(seed)
    # A JSON member holds many values, and so is chosen more often than an array.
    names = [name for name in members for _ in range(1 if name.endswith(".npy") else 5 * name.endswith(".json"))]
    for _ in range(n_mutants):
        changed, name, chance = dict(members), rng.choice(names), rng.random()
        if chance < 0.04:
            del changed[name]
            change = "it is missing"
        elif chance < 0.08:
            changed[name], change = members[name][: rng.randrange(len(members[name]))], "it is cut short"
        else:
            value, change = (_mutate_array if name.endswith(".npy") else _mutate_json)(
                _decode(name, members[name]), rng
            )
            changed[name] = _encode(name, value)
        write_members(path, changed)
        yield f"{name}: {change}"

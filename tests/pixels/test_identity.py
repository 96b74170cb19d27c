import threading
from functools import partial

from skstp.pixels.identity import identify

GAIN = 1


def scaled(frame, factor=1):
    return frame * factor * GAIN


def test_functions_differ_by_code_closure_arguments_and_globals(monkeypatch):
    def closure(factor):
        return lambda frame: frame * factor

    functions = [
        scaled,
        partial(scaled, factor=2),
        partial(scaled, factor=3),
        closure(1),
        closure(2),
        lambda frame: frame,
    ]
    keys = [identify([function]) for function in functions]
    assert keys == [identify([function]) for function in functions]
    monkeypatch.setitem(globals(), "GAIN", 2)
    assert len({*keys, identify([scaled])}) == len(functions) + 1


class Wrapper:
    def __call__(self, frame):
        return scaled(frame)


def through_a_helper(frame):
    return scaled(frame)


def test_helpers_and_classes_of_the_same_module_count_by_value(monkeypatch):
    before = [identify([function]) for function in (Wrapper(), through_a_helper)]
    assert before == [identify([function]) for function in (Wrapper(), through_a_helper)]
    monkeypatch.setitem(globals(), "GAIN", 2)
    assert not {*before} & {identify([function]) for function in (Wrapper(), through_a_helper)}


def test_what_cannot_be_told_apart_has_no_key():
    lock = threading.Lock()
    assert identify([lambda frame: lock]) is None

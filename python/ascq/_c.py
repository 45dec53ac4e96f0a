"""The C API through ctypes: the structs of include/ascq, and calls that raise."""

import ctypes
import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

from . import _errors

MAX_DIMS = 8
MAX_INPUTS = 8
MAX_OUTPUTS = 4
MAX_RANKS = 1024
MAX_HYPOTHESES = 4
MAX_WARNINGS = 16
MAX_OBSERVATIONS = 8
MAX_SAMPLED = 256
MAP_SIDE = 128
MAX_OPERANDS = 3
MAX_NOTES = 4
ANY_KEY = -1
ALL_RANKS = -1
LAYOUTS = ("ND", "FRACTAL_NZ")
ATTR_FLOAT = 2
ATTR_DTYPE = 3

Note = c_char * 256
Index = c_int64 * MAX_DIMS
ShouldGoOn = ctypes.CFUNCTYPE(c_bool)
Exchange = ctypes.CFUNCTYPE(c_bool, c_void_p, c_int, c_void_p, c_size_t, c_int, c_void_p, c_size_t)


class Error(Structure):
    _fields_ = (("status", c_int), ("message", c_char * 508))


class Tensor(Structure):
    _fields_ = (
        ("dtype", c_int),
        ("layout", c_int),
        ("ndim", c_int),
        ("shape", Index),
        ("data", c_void_p),
        ("bytes", c_size_t),
    )


class Options(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("soc", c_int),
        ("key", c_int),
        ("no_hardware_limits", c_int),
        ("isa", c_int),
        ("threads", c_int),
        ("only_rank", c_int),
        ("reserved", c_int),
        ("progress", c_void_p),
        ("progress_context", c_void_p),
        ("transport", c_void_p),
        ("overflow_mode", c_int),
        ("reserved_2", c_int),
    )


class Transport(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("rank", c_int),
        ("ranks", c_int),
        ("context", c_void_p),
        ("exchange", Exchange),
    )


class TensorInfo(Structure):
    _fields_ = (("name", c_char_p), ("about", c_char_p), ("optional", c_bool))


class AttrInfo(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("about", c_char_p),
        ("kind", c_int),
        ("offset", c_size_t),
        ("choices", c_void_p),
    )


class Op(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("about", c_char_p),
        ("collective", c_bool),
        ("default_soc", c_int),
        ("inputs", POINTER(TensorInfo)),
        ("input_count", c_int),
        ("outputs", POINTER(TensorInfo)),
        ("output_count", c_int),
        ("attrs", POINTER(AttrInfo)),
        ("attr_count", c_int),
        ("internals", c_void_p),
    )


class KeyRow(Structure):
    _fields_ = (("socs", c_uint32), ("key", c_int), ("kernel", c_char_p), ("condition", c_char_p))


class Attrs(Structure):
    _fields_ = (("struct_size", c_uint32), ("fields", c_uint32 * 31))


class Call(Structure):
    _fields_ = (
        ("op", POINTER(Op)),
        ("ranks", c_int),
        ("inputs", POINTER(Tensor) * MAX_INPUTS),
        ("attrs", POINTER(Attrs)),
    )


class Plan(Structure):
    _fields_ = (
        ("soc", c_int),
        ("key", c_int),
        ("key_row", c_int),
        ("kernel", c_char_p),
        ("ignored_inputs", c_uint32),
        ("ignored_attrs", c_uint32),
        ("output_count", c_int),
        ("outputs", Tensor * MAX_OUTPUTS),
    )


class Warning(Structure):
    _fields_ = (("id", c_char * 32), ("words", Note))


class SampledError(Structure):
    _fields_ = (("golden", c_float), ("value", c_float), ("ulps", c_float))


class OutputEvidence(Structure):
    _fields_ = (
        ("tested_share", c_double),
        ("commonest_share", c_double),
        ("sampled_ranges", c_int),
        ("error_count", c_int),
        ("errors", SampledError * MAX_SAMPLED),
        ("golden_count", c_int),
        ("goldens", c_float * MAX_SAMPLED),
    )


class Evidence(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("warning_count", c_int),
        ("warnings", Warning * MAX_WARNINGS),
        ("outputs", OutputEvidence * MAX_OUTPUTS),
        ("observation_count", c_int),
        ("observations", Warning * MAX_OBSERVATIONS),
        ("was_diagnosed", c_int),
    )


class CheckOptions(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("proof_only", c_int),
        ("no_diagnosis", c_int),
        ("strict", c_int),
        ("evidence", POINTER(Evidence)),
    )


class Finding(Structure):
    _fields_ = (
        ("rank", c_int),
        ("test", c_int),
        ("index", Index),
        ("code", c_uint32),
        ("golden_code", c_uint32),
        ("value", c_double),
        ("golden", c_double),
        ("low", c_double),
        ("high", c_double),
        ("inputs", Note),
    )


class OutputVerdict(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("shape", Tensor),
        ("checked_ranks", c_int),
        ("is_checked", c_uint8 * MAX_RANKS),
        ("identical", c_int64),
        ("admissible", c_int64),
        ("wrong", c_int64),
        ("not_judged", c_int64),
        ("failed_tests", c_uint32),
        ("range_width", c_double),
        ("statistical_width", c_double),
        ("first", Finding),
        ("worst", Finding),
        ("where", Note),
        ("map_rows", c_int),
        ("map_columns", c_int),
        ("map", c_uint8 * MAP_SIDE * MAP_SIDE),
    )


class Hypothesis(Structure):
    _fields_ = (("id", c_char_p), ("words", Note), ("share", c_double))


class Verdict(Structure):
    _fields_ = (
        ("op", c_char_p),
        ("passed", c_bool),
        ("ranks", c_int),
        ("output_count", c_int),
        ("outputs", OutputVerdict * MAX_OUTPUTS),
        ("inferred_step", Note),
        ("hypothesis_count", c_int),
        ("hypotheses", Hypothesis * MAX_HYPOTHESES),
    )


class Element(Structure):
    _fields_ = (("output", c_int), ("rank", c_int), ("ndim", c_int), ("index", Index))


class Range(Structure):
    _fields_ = (("low", c_double), ("high", c_double), ("has_nan", c_int), ("reserved", c_int))


class Step(Structure):
    _fields_ = (
        ("name", c_char * 32),
        ("operation", Note),
        ("operands", c_int * MAX_OPERANDS),
        ("rank", c_int),
        ("is_free", c_int),
        ("reserved", c_int),
        ("value", c_double),
        ("range", Range),
    )


class Explanation(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("step_room", c_int),
        ("steps", POINTER(Step)),
        ("step_count", c_int),
        ("ranks", c_int),
        ("op", c_char_p),
        ("output", c_char_p),
        ("shape", Tensor),
        ("element", Element),
        ("golden_code", c_uint32),
        ("golden", c_double),
        ("range", Range),
        ("statistical_range", Range),
        ("has_statistical_test", c_int),
        ("has_device", c_int),
        ("mark", c_int),
        ("test", c_int),
        ("code", c_uint32),
        ("value", c_double),
        ("agreed", c_double),
        ("note_count", c_int),
        ("reserved", c_int),
        ("notes", Note * MAX_NOTES),
    )


class Distribution(Structure):
    _fields_ = (("law", c_int), ("a", c_float), ("b", c_float))


class Recipe(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("kind", c_int),
        ("seed", c_uint64),
        ("shared_inputs", c_uint32),
        ("reserved", c_uint32),
        ("inputs", Distribution * MAX_INPUTS),
    )


class Poller(Structure):
    _fields_ = (("should_go_on", ShouldGoOn), ("due", c_double))


Outputs = POINTER(Tensor) * MAX_OUTPUTS


def _library_path() -> str:
    """An editable install spreads the package over two folders."""
    folders = sys.modules["ascq"].__path__
    for folder in folders:
        if (path := Path(folder, "libascq_python.so")).exists():
            return str(path)
    raise ImportError(
        f"there is no libascq_python.so in {', '.join(folders)}: install the package with pip, "
        "or build the CMake target ascq_python and put BUILD/python on PYTHONPATH"
    )


# ctypes releases the GIL around each function of a CDLL. It returns an int by default.
lib = ctypes.CDLL(_library_path())
lib.ascq_op_at.restype = POINTER(Op)
lib.ascq_op_key.restype = POINTER(KeyRow)
lib.ascq_attrs_default.restype = Attrs
_FloatEnv = c_uint64 * -(-c_size_t.in_dll(lib, "ascq_python_float_env_size").value // 8)


def step_room(ranks: int) -> int:
    return 64 + 32 * ranks


def call(function: Any, *arguments: object) -> None:
    """Calls a function whose last parameter is an ascq_error."""
    error = Error()
    if status := function(*arguments, byref(error)):
        raise exception_of(status, error)


def exception_of(status: int, error: Error) -> _errors.Error:
    return _errors.BY_STATUS.get(status, _errors.Error)(decode(error.message))


def look_up(function: Any, *arguments: object) -> int:
    """Calls a function that gives an index or an enum through its last parameter but one."""
    found = c_int()
    call(function, *arguments, byref(found))
    return found.value


def decode(text: bytes) -> str:
    """The library cuts long text at a byte count, which may fall inside a character."""
    return text.decode(errors="replace")


def name(function: Any, *arguments: object) -> str:
    """Calls a function that returns a constant string; empty for NULL."""
    function.restype = c_char_p
    return decode(function(*arguments) or b"")


def encode(what: str, text: object) -> bytes:
    if not isinstance(text, str) or "\0" in text:
        raise _errors.InvalidError(f"{what} is {text!r}, but it must be a string without NUL")
    return text.encode(errors="replace")


def integer(what: str, value: Any, bits: int = 31) -> int:
    """Refuses what ctypes would wrap round. Whether it is in range is for the library to say."""
    if not hasattr(value, "__index__") or not 0 <= operator.index(value) < 1 << bits:
        raise _errors.InvalidError(
            f"{what} is {value!r}, but it must be an integer from 0 to 2^{bits} - 1"
        )
    return operator.index(value)


@contextmanager
def default_float_env() -> Iterator[None]:
    """Python's own conversions obey the thread's rounding mode and flush-to-zero flags."""
    callers = _FloatEnv()
    lib.ascq_python_enter_float_env(callers)
    try:
        yield
    finally:
        lib.ascq_python_leave_float_env(callers)

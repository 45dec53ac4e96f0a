"""ascq.explain: its words are held against NumPy, and its marks against ascq.check."""

import re

import ml_dtypes
import numpy as np
import pytest
from python_samples import covering_rows, normal

import ascq

QUANT = {"x": np.float16([[0.25, 0.75, -3, 1000]]), "scale": np.float16([2])}
OPERAND = r"([\w'.+-]+|\(1/\d+\))"
PLAIN = re.compile(rf"{OPERAND} ([-+*/]) {OPERAND}")
READ = re.compile(r"(\w+)\[([\d, ]*)\]")
SUM = re.compile(r"sum\((\w+)\[(.*?)\] \* (\w+)\[(.*?)\], k < (\d+)\)(?: \+ (\w+\[.*\]))?")


def numbers_of(tensor):
    """None for what NumPy cannot index as the kernel does."""
    is_plain = isinstance(tensor, np.ndarray) and tensor.dtype not in (np.int64, np.uint64)
    return tensor.astype(np.float64) if is_plain else None


def worked_out(step, earlier, inputs):
    """What a step's words say, and the error that they allow; None for words not read here."""

    def element(name, index):
        numbers = numbers_of(inputs.get(name))
        index = tuple(slice(None) if i == "k" else int(i) for i in index.split(", ") if i)
        return None if numbers is None or numbers.ndim != len(index) else numbers[index]

    def operand(word):
        named = [earlier[i].value for i in step.operands if earlier[i].name == word]
        return np.float32(named[0] if named else eval(word))

    if found := READ.fullmatch(step.operation):
        value = element(*found.groups())
        is_zero_code = value == 2.0**-127  # A reduction reads the e8m0 code 0 as zero.
        return None if value is None or is_zero_code else ("read", np.float32(value), 0)
    if found := SUM.fullmatch(step.operation):
        a, b = element(*found.group(1, 2)), element(*found.group(3, 4))
        if a is None or b is None or np.int32 in (inputs[found[i]].dtype for i in (1, 3)):
            return None
        assert len(a) == len(b) == int(found[5])
        bias = element(*READ.fullmatch(found[6]).groups()) if found[6] else 0
        return "sum", np.float32(a @ b + bias), 1e-6 * (abs(a) @ abs(b))
    if found := PLAIN.fullmatch(step.operation):
        return "plain", eval(f"a {found[2]} b", {"a": operand(found[1]), "b": operand(found[3])}), 0
    return None


@pytest.mark.parametrize("op", ascq.operators())
def test_the_words_of_a_step_give_its_value(op):
    rng = np.random.default_rng(0)
    kinds = set()
    for row in covering_rows(op):
        name, spec = next(iter(ascq.plan(op, row.inputs, row.attrs, row.soc).outputs.items()))
        if 0 in spec.shape:
            continue
        index = [int(rng.integers(size)) for size in spec.shape] + [0] * (spec.dtype == "uint64")
        found = ascq.explain(op, row.inputs, f"{name}{index}", row.attrs, row.soc)
        for step in found.steps:
            inputs = {
                key: value[step.rank or 0] if isinstance(value, list) else value
                for key, value in row.inputs.items()
            }
            source = re.search(r"(\w+) is that of rank (\d+)", str(found))
            for key in (source[1], "x1_scale") if source else ():
                inputs[key] = row.inputs[key][int(source[2])] if key in inputs else None
            with np.errstate(all="ignore"):
                told = worked_out(step, found.steps, inputs)
            if told:
                kinds.add(told[0])
                assert step.value == pytest.approx(told[1], 0, told[2], True), f"{step}\n{found}"
    assert kinds or op == "flat_quant"
    assert "sum" in kinds or not re.search("matmul|mm", op)


def test_a_scale_has_the_steps_of_its_largest_element():
    x = np.float16([[1, 2, 3, 4], [5, -63.5, 7, 8]])
    found = ascq.explain("dynamic_quant", {"x": x}, "scale[1]", soc="ascend950")
    assert [(step.name, step.operation, step.value) for step in found.steps] == [
        ("x", "x[1, 1]", -63.5),
        ("amax", "max |x| over y[1, 0] to y[1, 3], found at y[1, 1]", 63.5),
        ("scale", "amax * (1/127)", np.float32(63.5) * np.float32(1 / 127)),
    ]
    assert (found.mark, found.value, found.statistical_range) == (None, None, None)


@pytest.mark.parametrize(("code", "mark", "test"), [(2, "identical", None), (1, "wrong", "range")])
def test_the_devices_value_gets_its_mark(code, mark, test):
    found = ascq.explain("ascend_quant_v2", QUANT, "y[0, 1]", actual=np.int8([[0, code, -6, 127]]))
    assert (found.golden, found.value, found.mark, found.test) == (2, code, mark, test)
    assert 2 in found.range
    assert 1 not in found.range


def test_a_tie_of_a_free_division_admits_both_codes():
    inputs = {"x": np.float32([7.5]), "scales": np.float32([3])}
    found = ascq.explain("quantize", inputs, "y[0]", {"dtype": "int8"}, actual=np.int8([3]))
    assert (found.golden, found.mark, found.range.low, found.range.high) == (2, "admissible", 2, 3)
    quotient = found.steps[2].range
    assert (quotient.low, quotient.high) == tuple(np.nextafter(np.float32(2.5), np.float32([0, 9])))


def test_an_unwritten_element_is_not_judged():
    inputs = {"x": normal((4, 256)), "group_index": np.int64([1, 2])}
    actual = ascq.run("swiglu_group_quant", inputs)
    for element in ("y[3, 0]", "y_scale[3, 0]"):
        found = ascq.explain("swiglu_group_quant", inputs, element, actual=actual)
        assert (found.mark, found.steps) == ("not_judged", ())
        assert "past the last group" in found.notes[0]


def test_the_steps_follow_the_kernel_that_the_whole_output_follows():
    specs = {"x1": ("int8", (64, 64)), "x2": ("int8", (64, 1024))}
    specs |= {"scale": ("float32", (1024,)), "pertoken_scale": ("float32", (64,))}
    attrs = {"dtype": "float16"}
    specs = {name: ascq.Spec(*spec) for name, spec in specs.items()}
    inputs = ascq.generate("quant_matmul", specs, attrs, "ascend910b")
    usual, other = (
        ascq.run("quant_matmul", inputs, attrs | {"scale_order": order}, "ascend910b")["y"]
        for order in ("folded", "chained")
    )
    row, column = np.argwhere(usual != other)[0]
    mixed = usual.copy()
    mixed[row, column] = other[row, column]
    for actual, mark in ((usual, "identical"), (other, "admissible"), (mixed, "wrong")):
        call = "quant_matmul", inputs, f"y[{row}, {column}]", attrs, "ascend910b"
        found = ascq.explain(*call, actual=actual)
        assert (found.mark, found.golden) == (mark, usual[row, column])
        assert found.steps[-1].value == (other if actual is other else usual)[row, column]
        assert "another kernel" in found.notes[0]


def test_an_element_of_a_tile_that_lacks_its_last_term_is_wrong_as_in_the_check():
    ranks = 16
    a = [normal((32, 2048), ml_dtypes.bfloat16, seed) for seed in range(ranks)]
    b = [normal((2048, 64), ml_dtypes.bfloat16, ranks + seed) for seed in range(ranks)]
    short = {"a": [x[:, :-1] for x in a], "b": [x[:-1] for x in b]}
    actual = ascq.run("matmul_all_reduce", short, hardware_limits=False)
    inputs = {"a": a, "b": b}
    verdict = ascq.check("matmul_all_reduce", inputs, actual, diagnose=False, hardware_limits=False)
    first = verdict.outputs["c"].first
    found = eval(verdict.report.splitlines()[-1])
    assert (found.index, found.mark, found.test) == (first.index, "wrong", "statistical")
    assert (found.statistical_range.low, found.statistical_range.high) == (first.low, first.high)
    assert "last terms" in str(found)


def test_a_failing_report_ends_with_the_call_that_explains_it():
    inputs = {"a": [normal((4, 32), seed=seed) for seed in range(2)], "b": normal((8, 32))}
    attrs = {"trans_b": True}
    settings = {"proof_only": True, "overflow_mode": "saturation"}
    actual = ascq.run("matmul_reduce_scatter", inputs, attrs)
    assert "explain" not in ascq.check("matmul_reduce_scatter", inputs, actual, attrs).report
    actual["c"][1][1, 5] += 1
    with pytest.raises(AssertionError) as failure:
        ascq.assert_matches("matmul_reduce_scatter", inputs, actual, attrs, **settings)
    line = str(failure.value).splitlines()[-1]
    found = eval(line)
    assert (found.rank, found.index, found.mark) == (1, (1, 5), "wrong")
    assert found.statistical_range is None
    assert "overflow_mode='saturation'" in line


@pytest.mark.parametrize(
    "element", ["y[0,3]", " y [ 0 , 3 , ] ", "y[0][3]", "Y[-1, -1]", "y[+0,03]"]
)
def test_an_element_is_read_as_people_type_it(element):
    assert ascq.explain("ascend_quant_v2", QUANT, element).index == (0, 3)


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        ("z[0, 0]", 'no output "z"'),
        ("[0, 0]", "start with an output's name"),
        ("y[0]", "has 1 index, but y is int8 [1, 4], so it must have 2"),
        ("y[0, 4]", "dimension 1 is 4"),
        ("y[-2, 0]", "dimension 0 is -2"),
        ("y[0, 1.5]", "must be integers"),
        ("y[0 1]", "must be integers"),
        ("y[0, 1", "must end with ]"),
        ("y(0, 1)", "in brackets"),
        ("y[0, 99999999999999999999]", "64 bits"),
        ("y" + "[0]" * 9, "at most 8"),
        ((0, 1), "must be a string"),
    ],
)
def test_a_bad_element_is_refused_with_its_cause(element, cause):
    with pytest.raises(ascq.InvalidError, match=re.escape(cause)):
        ascq.explain("ascend_quant_v2", QUANT, element)


def test_a_rank_that_the_call_lacks_is_refused():
    with pytest.raises(ascq.InvalidError, match="rank is 1, but it must be from 0 to 0"):
        ascq.explain("ascend_quant_v2", QUANT, "y[0, 0]", rank=1)

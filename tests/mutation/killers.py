"""The tests that should notice a change to each file. The quickest come first.

A test is a program of the build with its arguments, or "pytest" with its own.
"""

DEVICES = ["bench_faults", "--quick", "--pins", "bench/faults/pins.txt"]
VERDICTS = ["check_reports", "check_inferred", "check_saturation", "check_rank_sums"]
VERDICTS += ["check_range_ends", "check_evidence", "check_ranges", "check_products"]
LONG_VERDICTS = ["check_tile_ranges", "check_findings", "check_explain", "check_random"]
LONG_VERDICTS += ["check_matmuls"]
LISTS = ["quantize", "dynamic_quant", "dynamic_mx_quant", "dequant_swiglu_quant", "cast"]
LISTS += ["ascend_quant_v2", "swiglu_values", "flat_quant", "quant_matmul", "grouped_matmul"]
LISTS += ["grouped_swiglu", "mc2_aclnn_values", "steps_forms", "steps_windows"]
LISTS += ["steps_sources", "steps_sum_ranges"]
CAUSES = ["pytest", "tests/verdict/test_cause_words.py", "tests/verdict/test_unlisted_bugs.py"]
CAUSES += ["tests/python/test_python_quantizer_causes.py"]
REPORTS = ["pytest", "tests/verdict/test_check_command.py", "tests/python/test_python_verdicts.py"]
REPORTS += ["tests/verdict/test_warning_reports.py", "-k", "not mpi"]
COMPARISONS = ["pytest", "tests/verdict/test_compare_command.py"]
FORMULAS = [
    "pytest",
    "tests/python/test_python_explain.py",
    "tests/verdict/test_explain_command.py",
]


def programs(*names):
    return [[f"test_{name}"] for name in names]


def tests_of_check(source):
    if source.stem in ("compare", "criteria"):
        return [*programs("compare_api"), COMPARISONS, REPORTS]
    if source.parent.name == "causes" or source.stem.endswith(("_bugs", "trial", "diagnosis")):
        return [*programs(*VERDICTS), CAUSES, *programs("check_causes"), DEVICES]
    slow = programs("check_causes", *LONG_VERDICTS, "rank_verdicts")
    return [*programs(*VERDICTS), CAUSES, REPORTS, *slow, DEVICES]


def tests_of_steps(source):
    quick = programs(*LISTS, *VERDICTS)
    if source.stem == "formulas":
        return [FORMULAS, *programs("check_explain")]
    if source.stem in ("edit", "element", "fast_ranges", "matmul_ranges"):
        return [*quick, CAUSES, *programs(*LONG_VERDICTS), DEVICES]
    same_bits = ["test_same_bits", "*matmul*" if "matmul" in source.stem else "*quant*"]
    return [*quick, CAUSES, *programs("matmul_operators", *LONG_VERDICTS), same_bits, DEVICES]


def tests_of_operator(source):
    family = source.stem if source.parent.name == "ops" else source.parent.name
    devices = [*DEVICES, "--family", family]
    ranks = ["check_rank_sums", "rank_verdicts"] if family == "mc2" else []
    if source.name.startswith("bounds"):
        return [*programs(*VERDICTS), devices, *programs(*LONG_VERDICTS, *ranks)]
    own = ["swiglu_plans", "swiglu_values"] if family.startswith("swiglu") else [family]
    if family == "mc2":
        own += ["mc2_aclnn_plans", "mc2_aclnn_values", "check_rank_sums", "distributed"]
    tests = programs(*own, "typed_functions")
    tests.append(["test_same_bits", "*matmul*" if family == "mc2" else family])
    if source.name == "plan.c":
        return tests
    return [
        *tests,
        *programs("steps_windows", *VERDICTS),
        CAUSES,
        devices,
        *programs("check_findings"),
    ]


def tests_of(source):
    if "check" in (source.parent.name, source.parent.parent.name):
        return tests_of_check(source)
    if source.parent.name == "steps":
        return tests_of_steps(source)
    if source.parent.name == "range":
        return [*programs("steps_forms", *VERDICTS, *LONG_VERDICTS), DEVICES]
    return tests_of_operator(source)

"""The verdict on a device's outputs."""

from __future__ import annotations

from collections.abc import Mapping
from ctypes import byref, c_size_t, create_string_buffer, pointer, sizeof
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Union

from . import _c
from ._call import Attrs, Call, Inputs, Options, Ranked, c_tensors
from ._caveats import Caveat, caveat_of, warn
from ._signals import interruptible
from ._tensors import Array, as_tensor_like, c_tensor, naming, storage_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Actual = Union[Mapping[str, Any], Ranked, tuple[Any, ...], list[Any]]
"""Outputs under their names, what a typed function returns, or the first output alone."""

_TEXT_SIZE = 16384
BEFORE_CALL = "\nFor the steps of the first wrong element:\n"


@dataclass(frozen=True)
class Finding:
    """One wrong element, and the range from `low` to `high` that `test` allows it."""

    rank: int
    index: tuple[int, ...]
    test: str
    code: int
    value: float
    golden_code: int
    golden: float
    low: float
    high: float
    inputs: str


@dataclass(frozen=True)
class OutputVerdict:
    """One output. The counts are of the elements of the checked ranks."""

    checked_ranks: tuple[int, ...]
    identical: int
    admissible: int
    wrong: int
    not_judged: int
    range_width: float | None
    """A matmul's mean half width of a range, over the golden's root mean square."""
    statistical_width: float | None
    first: Finding | None
    worst: Finding | None
    where: str
    tested_share: float = 0.0
    """The share of the judged elements that could have failed."""
    commonest_share: float = 0.0
    """The share that has the golden's commonest value, in a sample."""


@dataclass(frozen=True)
class Hypothesis:
    """A bug with which the model gives `share` of the device's wrong elements."""

    id: str
    words: str
    share: float


@dataclass(frozen=True)
class Observation:
    """What is so of a failure, whatever its cause. `id` is stable."""

    id: str
    words: str


@dataclass(frozen=True)
class Verdict:
    """True if it passed. Its `str` is the report of `ascq check`, with a call for the command."""

    passed: bool
    outputs: dict[str, OutputVerdict]
    hypotheses: tuple[Hypothesis, ...]
    """The likeliest first."""
    inferred_step: str
    """Empty, or a step that the kernel's source leaves open and on which a failure rests."""
    report: str = field(repr=False)
    warnings: tuple[Caveat, ...] = ()
    observations: tuple[Observation, ...] = ()

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.report


def _finding(found: _c.Finding, ndim: int) -> Finding:
    return Finding(
        rank=found.rank,
        index=tuple(found.index[:ndim]),
        test=_c.name(_c.lib.ascq_test_name, found.test),
        code=found.code,
        value=found.value,
        golden_code=found.golden_code,
        golden=found.golden,
        low=found.low,
        high=found.high,
        inputs=_c.decode(found.inputs),
    )


def _output_verdict(
    output: _c.OutputVerdict, evidence: _c.OutputEvidence, ranks: int
) -> OutputVerdict:
    return OutputVerdict(
        checked_ranks=tuple(rank for rank in range(ranks) if output.is_checked[rank]),
        identical=output.identical,
        admissible=output.admissible,
        wrong=output.wrong,
        not_judged=output.not_judged,
        range_width=None if output.range_width < 0 else output.range_width,
        statistical_width=None if output.statistical_width < 0 else output.statistical_width,
        first=_finding(output.first, output.shape.ndim) if output.wrong else None,
        worst=_finding(output.worst, output.shape.ndim) if output.wrong else None,
        where=_c.decode(output.where),
        tested_share=evidence.tested_share,
        commonest_share=evidence.commonest_share,
    )


def _verdict(verdict: _c.Verdict, evidence: _c.Evidence) -> Verdict:
    report = create_string_buffer(_TEXT_SIZE)
    _c.lib.ascq_report_text(byref(verdict), byref(evidence), report, c_size_t(_TEXT_SIZE))
    return Verdict(
        passed=verdict.passed,
        outputs={
            _c.decode(output.name): _output_verdict(output, evidence.outputs[index], verdict.ranks)
            for index, output in enumerate(verdict.outputs[: verdict.output_count])
        },
        hypotheses=tuple(
            Hypothesis(_c.decode(found.id), _c.decode(found.words), found.share)
            for found in verdict.hypotheses[: verdict.hypothesis_count]
        ),
        inferred_step=_c.decode(verdict.inferred_step),
        report=_c.decode(report.value).rstrip(),
        warnings=tuple(map(caveat_of, evidence.warnings[: evidence.warning_count])),
        observations=tuple(
            Observation(_c.decode(found.id), _c.decode(found.words))
            for found in evidence.observations[: evidence.observation_count]
        ),
    )


def _by_name(call: Call, actual: Any) -> Mapping[str, Any]:
    if isinstance(actual, Mapping):
        return actual
    if hasattr(actual, "_fields"):
        return dict(zip(actual._fields, actual))
    if isinstance(actual, (tuple, list)) and not call.op.collective:
        names = map(call.output_name, range(call.op.output_count))
        return dict(zip(names, actual))
    return {call.output_name(0): actual}


def c_actual(call: Call, actual: Actual) -> tuple[Any, list[Array | None]]:
    """The outputs as the library takes them, and the memory that must outlive its call."""
    outputs = _c.Outputs()
    alive: list[Array | None] = []
    for index, given in call.index_outputs(_by_name(call, actual)).items():
        spec = call.outputs[index]
        with naming(f"{call.name}: actual {call.output_name(index)}"):
            stored = [
                None if value is None else storage_of(as_tensor_like(value, spec).data)
                for value in call.by_rank(given)
            ]
        outputs[index] = c_tensors([c_tensor(spec, storage) for storage in stored])
        alive += stored
    return outputs, alive


def _call_to_explain(
    call: Call, verdict: Verdict, has_attrs: bool, settings: Mapping[str, object]
) -> str:
    """The tensors and attributes go by the names of `check`'s parameters."""
    for name, output in verdict.outputs.items():
        if output.first:
            words = [repr(call.name), "inputs", repr(f"{name}{list(output.first.index)}")]
            words += ["attrs"] * has_attrs + ["actual=actual"]
            words += [f"rank={output.first.rank}"] * (call.ranks > 1)
            words += [f"{key}={value!r}" for key, value in settings.items()]
            return f"{BEFORE_CALL}ascq.explain({', '.join(words)})"
    return ""


def check(
    op: str,
    inputs: Inputs,
    actual: Actual,
    attrs: Attrs | None = None,
    soc: str | None = None,
    *,
    proof_only: bool = False,
    strict: bool = False,
    diagnose: bool = True,
    **options: Unpack[Options],
) -> Verdict:
    """Judges whether a correct device may give `actual`, and if not, which bug it looks like.

    An output or a rank that is absent or None goes unchecked. `proof_only` turns the statistical
    test of matmuls off. `strict` fails a pass that has a warning.
    """
    call = Call(op, inputs, attrs, soc, options)
    outputs, _alive = c_actual(call, actual)
    call.attach_data()
    evidence = _c.Evidence(sizeof(_c.Evidence))
    settings = _c.CheckOptions(
        sizeof(_c.CheckOptions), bool(proof_only), not diagnose, bool(strict), pointer(evidence)
    )
    verdict = _c.Verdict()
    with interruptible(call.options):
        arguments = byref(call.c), outputs, byref(settings), byref(call.options), byref(verdict)
        _c.call(_c.lib.ascq_check, *arguments)
    found = _verdict(verdict, evidence)
    given = {"soc": soc, "proof_only": proof_only or None, **options, "isa": None, "threads": None}
    kept = {key: value for key, value in given.items() if value is not None}
    return replace(found, report=found.report + _call_to_explain(call, found, bool(attrs), kept))


def assert_matches(
    op: str,
    inputs: Inputs,
    actual: Actual,
    attrs: Attrs | None = None,
    soc: str | None = None,
    *,
    proof_only: bool = False,
    strict: bool = False,
    **options: Unpack[Options],
) -> None:
    """Like `check`, but a failure raises an AssertionError that holds the report, and each
    warning of a pass is a CaveatWarning."""
    __tracebackhide__ = True  # pytest then shows the test's own line.
    verdict = check(op, inputs, actual, attrs, soc, proof_only=proof_only, strict=strict, **options)
    if not verdict:
        raise AssertionError(verdict.report)
    for caveat in verdict.warnings:
        warn(op, caveat)

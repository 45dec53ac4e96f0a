"""The pytest option --ascq-npu. It is a package of its own, so that it costs other runs nothing."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascq")
    group.addoption(
        "--ascq-npu",
        metavar="SOC",
        help="run torch_npu's calls on the CPU, as this chip computes them",
    )
    group.addoption(
        "--ascq-npu-replace", action="store_true", help="do so even if there is a real torch_npu"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may import torch_npu, so this comes first."""
    given = early_config.known_args_namespace
    if given.ascq_npu:
        from ascq import InvalidError, torch_npu

        try:
            torch_npu.install(given.ascq_npu, replace=given.ascq_npu_replace)
        except InvalidError as refusal:
            raise pytest.UsageError(f"--ascq-npu: {refusal}") from None
        early_config.add_cleanup(torch_npu.uninstall)

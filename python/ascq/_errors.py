"""The exceptions. Each carries the library's message."""


class Error(Exception):
    """The base of all that ascq raises."""


class InvalidError(Error, ValueError):
    """An argument is refused. No output was touched."""


class HardwareLimitError(InvalidError):
    """A refusal that `hardware_limits=False` would lift."""


class NoMemoryError(Error, MemoryError):
    """The library could not get its scratch memory."""


class BlasError(Error):
    """The BLAS returned a product that fails its checksum."""


BY_STATUS: dict[int, type[Error]] = {
    1: InvalidError,
    2: HardwareLimitError,
    3: NoMemoryError,
    5: BlasError,
}

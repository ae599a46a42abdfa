"""What profdata raises. Each message names the input and the place."""


class Error(Exception):
    """Anything that profdata raises."""


class UsageError(Error, ValueError):
    """A call asks for something that cannot be, such as an unknown mode."""


class OptionError(UsageError, TypeError):
    """An option is unknown, or its value is not one that it takes."""


class WriteError(Error, OSError):
    """An output could not be written. An older file is unchanged."""


class InputError(Error):
    """An input is bad. `keep_going` skips these."""


class ReadError(InputError, OSError):
    """An input could not be read."""


class DamagedError(InputError):
    """A profdata file is damaged, cut short, or from a later release."""


class FormatError(InputError):
    """An input is in no known format, or breaks the rules of its format."""


class MergeError(Error):
    """Sound inputs cannot be merged or compared."""


class EmptyError(MergeError):
    """There is nothing to merge, or a side of a comparison or a patch holds nothing to measure."""


class DifferentModesError(MergeError):
    """Inputs hold different modes, or lack the one that was asked for."""


class DifferentMetricsError(MergeError):
    """Inputs measure different things, or lack the metric that was asked for."""


class SumOverflowError(MergeError, OverflowError):
    """A sum does not fit in 64 bits."""


class NothingSelectedError(MergeError):
    """No run or sample has the labels that were asked for."""


class InputWarning(UserWarning):
    """An input is doubtful, or was skipped."""


class LossWarning(UserWarning):
    """A format cannot hold all of a profile."""

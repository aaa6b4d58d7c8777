from .array import ArraySource
from .base import HostSource, Source
from .disk import DiskSource
from .environment import GymnaxSource, GymnaxSourceState
from .resampled import ResampledSource
from .samples import ReadError
from .ragged import RaggedSource, run_cell
from .store import SequenceStore, SequenceWriter

__all__ = [
    "ArraySource",
    "DiskSource",
    "GymnaxSource",
    "GymnaxSourceState",
    "HostSource",
    "ReadError",
    "ResampledSource",
    "Source",
    "RaggedSource",
    "run_cell",
    "SequenceStore",
    "SequenceWriter",
]

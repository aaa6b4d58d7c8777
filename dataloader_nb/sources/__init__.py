from .array import ArraySource
from .base import HostSource, Source
from .disk import DiskSource
from .samples import ReadError

__all__ = ["ArraySource", "DiskSource", "HostSource", "ReadError", "Source"]

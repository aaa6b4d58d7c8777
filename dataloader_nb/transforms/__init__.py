from .base import BatchTransform, DevicePutTransform, StatefulTransform, Transform
from .buffer import BufferTransform
from .callback import HostCallbackTransform
from .episodes import EpisodeReturnTransform
from .images import NormalizeImageTransform, RandomCropTransform, RandomFlipTransform
from .maps import FlattenTransform, MapTransform, RandomMapTransform, RenameTransform
from .sequences import TimeSeriesBatchTransform

__all__ = [
    "BatchTransform",
    "BufferTransform",
    "DevicePutTransform",
    "EpisodeReturnTransform",
    "FlattenTransform",
    "HostCallbackTransform",
    "MapTransform",
    "NormalizeImageTransform",
    "RandomCropTransform",
    "RandomFlipTransform",
    "RandomMapTransform",
    "RenameTransform",
    "StatefulTransform",
    "TimeSeriesBatchTransform",
    "Transform",
]

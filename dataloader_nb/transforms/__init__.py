from .base import BatchTransform, DevicePutTransform, StatefulTransform, Transform
from .buffer import BufferTransform
from .callback import HostCallbackTransform
from .images import NormalizeImageTransform, RandomCropTransform, RandomFlipTransform
from .maps import FlattenTransform, MapTransform, RandomMapTransform, RenameTransform

__all__ = [
    "BatchTransform",
    "BufferTransform",
    "DevicePutTransform",
    "FlattenTransform",
    "HostCallbackTransform",
    "MapTransform",
    "NormalizeImageTransform",
    "RandomCropTransform",
    "RandomFlipTransform",
    "RandomMapTransform",
    "RenameTransform",
    "StatefulTransform",
    "Transform",
]

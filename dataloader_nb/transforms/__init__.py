from .base import BatchTransform, DevicePutTransform, Transform
from .images import NormalizeImageTransform, RandomCropTransform, RandomFlipTransform
from .maps import FlattenTransform, MapTransform, RandomMapTransform, RenameTransform

__all__ = [
    "BatchTransform",
    "DevicePutTransform",
    "FlattenTransform",
    "MapTransform",
    "NormalizeImageTransform",
    "RandomCropTransform",
    "RandomFlipTransform",
    "RandomMapTransform",
    "RenameTransform",
    "Transform",
]

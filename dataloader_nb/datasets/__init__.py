"""Well-known datasets, and readers for their files."""

from dataloader_nb.datasets.idx import read_idx
from dataloader_nb.datasets.images import (
    CIFAR10Dataset,
    CIFAR100Dataset,
    FashionMNISTDataset,
    KMNISTDataset,
    MNISTDataset,
)

__all__ = [
    "CIFAR10Dataset",
    "CIFAR100Dataset",
    "FashionMNISTDataset",
    "KMNISTDataset",
    "MNISTDataset",
    "read_idx",
]

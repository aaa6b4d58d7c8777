from .backends.registry import DataloaderBackends, get_backend_compatibilities
from .generator import Generator, manual_seed
from .loader import DataLoader
from .sources.array import ArrayDataset, Dataset

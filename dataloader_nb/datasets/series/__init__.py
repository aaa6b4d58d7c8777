from .reading import Series as Series
from .reading import read_series as read_series

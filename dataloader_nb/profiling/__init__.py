from .recording import Profile as Profile
from .recording import profile as profile

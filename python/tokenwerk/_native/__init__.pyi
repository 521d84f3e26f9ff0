from .budget import *
from .corpus import *
from .decode import *
from .engine import *
from .formats import *
from .train import *

from .arrow import *
from .budget import *
from .chat import *
from .corpus import *
from .decode import *
from .engine import *
from .engine import __version__ as __version__
from .formats import *
from .model_input import *
from .segmentations import *
from .texts import *
from .train import *
from .transformers import *

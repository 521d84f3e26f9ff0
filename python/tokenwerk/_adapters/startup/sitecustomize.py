"""What each Python under `tokenwerk run` runs at its start, since this folder is first on its PYTHONPATH.

It may be any version of Python, so this file keeps to the syntax that all have.
"""

import os
import sys

try:
    if sys.hexversion >= 0x03060000:
        # The program is to see no module of ours.
        __import__("tokenwerk_swaps").arm()
        del sys.modules["tokenwerk_swaps"]
finally:
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != os.path.abspath(folder)]
    sys.path_importer_cache.pop(folder, None)

# The program's own sitecustomize takes this one's place. Its errors reach `site` as they would have, and so does the
# ImportError if there is none, which `site` expects. Python 2 empties a module that has no reference left.
this = sys.modules.pop("sitecustomize")
__import__("sitecustomize")

"""Runs the tests of code that calls other libraries, with the lowest version of each that pyproject.toml allows.

It takes the build from .venv-test, so run scripts/test.py first. Arguments go to pytest.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from environments import ROOT, interpreter, run

# Ray is left out: it is large, and its tests are slow.
EXTRAS = ["arrow", "documents", "prices", "view"]
TESTS = [
    "tests/accelerate",  # transformers 4.57
    "tests/cli",  # click, rich, starlette and uvicorn
    "--ignore=tests/cli/test_report_page.py",
    "--ignore=tests/cli/test_viewer_page.py",
    "tests/corpus",  # filelock, numpy and pyarrow
    "--ignore=tests/corpus/test_corpus_ray.py",
    # This one needs a datasets that needs a newer requests.
    "--deselect=tests/corpus/test_corpus_frames.py::test_datasets_maps_with_a_tokenizer_in_two_processes",
    # pyarrow 16 cannot make these tests' samples of string views.
    "--deselect=tests/corpus/test_corpus_frames.py::test_a_view_that_points_outside_its_buffers_is_refused",
    "--deselect=tests/corpus/test_corpus_frames.py::test_buffers_need_not_be_aligned[kind2]",
    "--deselect=tests/corpus/test_corpus_inputs.py::test_parquet_gives_the_ids_of_each_row_in_order[kind2]",
    "tests/cost/test_list_prices.py",  # genai-prices
    "tests/drop_in/test_downloads.py",  # requests and urllib3
    "tests/drop_in/test_install_transformers.py",  # transformers 4.57
    "tests/drop_in/test_same_api.py",
    "tests/drop_in/test_transformers.py",  # transformers 4.57, and real models from the hub
    "tests/formats/test_hub.py",
    "tests/texts",  # the libraries for documents
    "tests/train/test_training_input.py",
]


def printed(python, code):
    return subprocess.run([python, "-I", "-c", code], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


built, folder = interpreter(ROOT / ".venv-test"), ROOT / ".venv-lowest"
if not built.exists():
    sys.exit("There is no build in .venv-test. Run scripts/test.py first.")
uv, python, pins = [built, "-m", "uv", "--quiet"], interpreter(folder), folder / "lowest.txt"
run(*uv, "venv", "--clear", "--python", built, folder)

# The versions are fixed before the tests' own needs are looked at, so that none of those can raise one unnoticed.
lowest = ["--resolution=lowest-direct", "--no-deps", "--only-binary=numpy,pyarrow", "--no-header", "--no-annotate"]
extras = [f"--extra={extra}" for extra in EXTRAS]
run(*uv, "pip", "compile", "--python", python, "pyproject.toml", *extras, *lowest, "--output-file", pins)
print(pins.read_text(), end="")
# inscriptis asks for a newer requests, which only its own command uses.
inscriptis = next(pin for pin in pins.read_text().split() if pin.startswith("inscriptis"))
pins.write_text(pins.read_text().replace(inscriptis, ""))
run(*uv, "pip", "install", "--python", python, "--requirement", pins, "--group=lowest")
run(*uv, "pip", "install", "--python", python, "--no-deps", inscriptis)

package = printed(built, "import tokenwerk; print(*tokenwerk.__path__)")
site_packages = printed(python, "import sysconfig; print(sysconfig.get_path('platlib'))")
shutil.copytree(package, Path(site_packages, "tokenwerk"))
run(python, "-m", "pytest", "--numprocesses", "2", "--dist", "worksteal", *TESTS, *sys.argv[1:])

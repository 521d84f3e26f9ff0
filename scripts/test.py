"""Builds tokenwerk into the environment .venv-test and runs the tests. Arguments go to pytest."""

import sys
from concurrent.futures import ThreadPoolExecutor

from environments import ROOT, create, install_apart, install_checkout, run

python = create(ROOT / ".venv-test")
with ThreadPoolExecutor() as background:
    rust_tests = background.submit(run, "cargo", "test", "--quiet", "--workspace", PROPTEST_RNG_SEED="1")
    # This profile checks for overflow, and shares compiled dependencies with the Rust tests.
    install_checkout(python, profile="dev", extras=["arrow", "documents", "prices", "ray", "view"], groups=["test"])
    # This release writes tokenizer.json 2.0. transformers needs the older one.
    install_apart(python, "tokenizers>=1.0.1,<2", ROOT / ".venv-test" / "tokenizers-1")
    # Only its chat templates are read. Its dependencies would bring in PyTorch.
    install_apart(python, "trl==1.21.0", ROOT / ".venv-test" / "trl")
    rust_tests.result()
run(python, "-m", "pytest", "--numprocesses", "2", "--dist", "worksteal", *sys.argv[1:])

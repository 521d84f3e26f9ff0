"""Builds tokenwerk into the environment .venv-bench and runs the benchmarks. Other arguments go to pytest."""

import argparse

from environments import ROOT, create, install_checkout, run

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--peers", action="store_true", help="also install the faster peers, to race them too")
options, rest = parser.parse_known_args()

python = create(ROOT / ".venv-bench")
install_checkout(python, profile="release", groups=["bench", "peers"] if options.peers else ["bench"])
run(python, "-m", "pytest", "--override-ini", "testpaths=benches", "--benchmark-columns", "mean,rounds", *rest)

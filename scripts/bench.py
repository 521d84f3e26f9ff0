"""Builds tokenwerk into the environment .venv-bench and runs the benchmarks. Other arguments go to pytest."""

import argparse

from environments import ROOT, create, install, run

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--peers", action="store_true", help="also install the faster peers, to race them too")
options, rest = parser.parse_known_args()

python = create(ROOT / ".venv-bench")
install(python, ".", "--group", "bench", *(["--group", "peers"] if options.peers else []))
run(python, "-m", "pytest", "--override-ini", "testpaths=benches", "--benchmark-columns", "mean,rounds", *rest)

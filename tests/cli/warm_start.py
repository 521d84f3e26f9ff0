"""Runs each command in a fork of this process, which has done the imports and loading that take most of a run's time.

A request is a line of JSON: the working folder, a folder with the files `0`, `1` and `2` for the standard streams, and
the arguments. The answer is a line with the exit status.
"""

import gc
import json
import os
import sys
from contextlib import redirect_stdout
from importlib import import_module

import tokenwerk
from tokenwerk.cli import app, main

for module, _ in app.COMMANDS.values():
    import_module(f"tokenwerk.cli.commands.{module}")
for encoding in "o200k_base", "cl100k_base", "gpt2":
    tokenwerk.get_encoding(encoding)
with redirect_stdout(sys.stderr):
    app.run(["count", "--max", "9", "-q", "warm"])
gc.freeze()

for request in sys.stdin:
    folder, streams, *sys.argv[1:] = json.loads(request)
    child = os.fork()
    if child == 0:
        os.chdir(folder)
        for number in range(3):
            os.dup2(os.open(os.path.join(streams, str(number)), os.O_RDWR), number)
        try:
            main()
        except SystemExit as stop:
            os._exit(stop.code)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)

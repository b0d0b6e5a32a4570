"""Runs `main(arguments)` of a module under this folder: `run_module.py PACKAGE.MODULE [ARGUMENT...]`."""

import importlib
import os
import sys

if __name__ == "__main__":
    # The interpreter is started with -I, which leaves this folder off the path.
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    sys.dont_write_bytecode = True
    importlib.import_module(sys.argv[1]).main(sys.argv[2:])

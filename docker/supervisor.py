"""Takes samples on request, each in a fresh process with empty scratch space, and holds the clock.

A request and its reply are one line of JSON each (src/bench/supervised.ts). This process loads none of the repository's
code. src/ecosystems/sampling.ts gives the protocol between it and a sample.
"""

import os
import sys

if __name__ == "__main__":
    # The interpreter is started with -I, which leaves this folder off the path.
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    sys.dont_write_bytecode = True
    from supervision.serve import main

    main()

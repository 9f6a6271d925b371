"""`python -m gpuvet` becomes the gpuvet program, with its terminal, signals and exit status."""

import os
import signal
import sys

from ._program import Error, program

if __name__ == "__main__":
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        path = str(program())
        os.execv(path, [path, *sys.argv[1:]])
    except (Error, OSError) as error:
        print(f"gpuvet: {error}", file=sys.stderr)
        # Status 1 would say that the machine has failed.
        sys.exit(2)

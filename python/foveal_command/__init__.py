"""Starts the `foveal` command. It is apart from the package, so that it need not import NumPy."""

import importlib.util
import os
import signal
import sys


def main() -> None:
    package = importlib.util.find_spec("foveal")
    if package is None or package.origin is None:
        sys.exit("foveal: the package is damaged; install it again")
    os.environ.setdefault("FOVEAL_PACKAGE_PATH", os.pathsep.join(filter(None, sys.path[1:])))
    os.environ.setdefault("FOVEAL_PYTHON", sys.executable)
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(package.origin), "bin", "foveal")
    os.execv(program, ["foveal", *sys.argv[1:]])

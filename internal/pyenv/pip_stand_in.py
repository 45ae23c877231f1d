"""Stands in for pip in an environment that has none, so that the worker's own is not reached."""

import subprocess
import sys

QUESTIONS = ("list", "freeze", "show", "check")

if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in QUESTIONS:
        sys.exit(subprocess.call(["uv", "pip", *sys.argv[1:], "--python", sys.executable]))
    sys.exit(
        f"pip only answers {', '.join(QUESTIONS)} here, since tasks share this Python environment; "
        "name packages under the environment's python.requirements"
    )

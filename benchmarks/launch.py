"""
`launch.py SECONDS COMMAND...` runs the command, and prints its CPU time and peak memory as JSON.

Linux starts a child's peak memory at its parent's, so the parent has to be this small process.
"""

import json
import resource
import subprocess
import sys


def main() -> None:
    timeout, *command = sys.argv[1:]
    try:
        code = subprocess.run(command, timeout=float(timeout), stdout=subprocess.DEVNULL).returncode
    except subprocess.TimeoutExpired:
        code = None
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = usage.ru_utime + usage.ru_stime
    print(json.dumps({"code": code, "seconds": seconds, "peak_bytes": peak_bytes(usage)}))


def peak_bytes(usage: resource.struct_rusage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    main()

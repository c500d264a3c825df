#!/usr/bin/env bash
# Runs tests with the lowest version of each dependency that pyproject.toml allows.
# Usage, in the development environment: scripts/test_lowest_versions.sh [PYTEST ARGUMENTS]
# Torch is borrowed from that environment, since its old builds on PyPI bring gigabytes of CUDA.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
chmod 755 "$venv"
python -m venv "$venv"
libraries='import sysconfig; print(sysconfig.get_path("purelib"))'
python -c "$libraries" >"$("$venv/bin/python" -c "$libraries")/borrowed.pth"
python - >"$venv/lowest.txt" <<'END'
import tomllib
with open("pyproject.toml", "rb") as file:
    for line in tomllib.load(file)["project"]["dependencies"]:
        if not line.startswith("torch"):
            print(line.replace(">=", "=="))
END
"$venv/bin/pip" install --quiet --no-compile -r "$venv/lowest.txt"
"$venv/bin/pip" install --quiet --no-deps --ignore-installed --editable .
[ $# -gt 0 ] || set -- tests/kernel/test_hosts.py tests/run/test_faults.py tests/report
# The borrowed packages would register plugins that their lowest versions lack.
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "$venv/bin/python" -m pytest "$@"

#!/usr/bin/env bash
# Runs once, when Gradescope builds the image. The system's python3 is left as it is.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive
source=$(cd "$(dirname "$0")" && pwd)
venv=${GRADER_VENV:-/opt/grader}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022

if command -v apt-get >/dev/null; then
    apt-get update -q
    apt-get install -qy --no-install-recommends ca-certificates libseccomp2 python3-pip
else
    "$(command -v dnf || command -v yum)" install -y libseccomp python3-pip
fi

# The Python that the dependencies were pinned for, from conda-forge, by conda's own library.
python3 -m pip install --no-cache-dir --quiet --target "$scratch/lib" "py-rattler>=0.9,<0.31"
PYTHONPATH=$scratch/lib python3 - "$venv" "$scratch/cache" <<'END'
import asyncio, sys, rattler

async def install(prefix, cache):
    system = rattler.VirtualPackage.detect()
    found = await rattler.solve(["conda-forge"], ["python @PYTHON@", "pip"], virtual_packages=system)
    await rattler.install(found, prefix, cache_dir=cache, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
END

install=("$venv/bin/python" -m pip install --no-cache-dir --quiet --root-user-action ignore)
# Plain torch would bring gigabytes of CUDA. A mirror may have the CPU build; else PyTorch has.
"${install[@]}" --no-deps "torch==@TORCH@+cpu" 2>/dev/null ||
    "${install[@]}" --no-deps "torch==@TORCH@+cpu" \
        --index-url "${GRADER_TORCH_INDEX:-https://download.pytorch.org/whl/cpu}"
"${install[@]}" -r "$source/requirements.txt"

# Fail the build now rather than every submission later. This also fills the caches.
PYTHONPATH=$source/lib XDG_CACHE_HOME=$source/cache \
    "$venv/bin/python" -P -m grader.commands.gradescope_run --warm-up "$source"

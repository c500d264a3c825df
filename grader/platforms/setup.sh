#!/usr/bin/env bash
# Runs once, when Gradescope builds the image. The system's python3 is left as it is.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive
source=$(cd "$(dirname "$0")" && pwd)
venv=${GRADER_VENV:-/opt/grader}
python=python3.@PYTHON@  # the version that the dependencies were pinned for
umask 022

if command -v apt-get >/dev/null; then
    apt-get update -q
    # Ubuntu's own extra Pythons are few, and on 22.04 only a release candidate.
    if grep -qx ID=ubuntu /etc/os-release; then
        apt-get install -qy software-properties-common gpg-agent &&
            add-apt-repository -y ppa:deadsnakes/ppa || echo "Going on with Ubuntu's own packages."
    fi
    apt-get install -qy --no-install-recommends ca-certificates libseccomp2 "$python" "$python-venv"
else
    "$(command -v dnf || command -v yum)" install -y libseccomp "$python"
fi

"$python" -m venv "$venv"
install=("$venv/bin/python" -m pip install --no-cache-dir --quiet)
"${install[@]}" -r "$source/requirements.txt"
# Plain torch would bring gigabytes of CUDA. A mirror may have the CPU build; else PyTorch has.
"${install[@]}" --no-deps "torch==@TORCH@+cpu" 2>/dev/null ||
    "${install[@]}" --no-deps "torch==@TORCH@+cpu" \
        --index-url "${GRADER_TORCH_INDEX:-https://download.pytorch.org/whl/cpu}"

# Fail the build now rather than every submission later. This also fills the caches.
PYTHONPATH=$source/lib XDG_CACHE_HOME=$source/cache \
    "$venv/bin/python" -P -m grader.platforms.gradescope_run --warm-up "$source"

#!/usr/bin/env bash
# Whatever happens below, results.json is valid and says whose move it is.
root=${AUTOGRADER_ROOT:-/autograder}
source=$root/source
results=$root/results/results.json
mkdir -p "$root/results"
# If even this script is killed, it is for want of memory: it keeps its own deadline.
cp "$source/unfinished/memory.json" "$results"
# Notebooks run as another user, who must see neither the answers nor the results.
chmod go-rwx "$root" "$source" "$root/results"

PYTHONPATH=$source/lib XDG_CACHE_HOME=$source/cache timeout --kill-after 5 @SECONDS@ \
    "${GRADER_VENV:-/opt/grader}/bin/python" -m grader.platforms.gradescope_run "$root"
case $? in
    0 | 137) ;;
    124) cp "$source/unfinished/time.json" "$results" ;;
    *) cp "$source/unfinished/fault.json" "$results" ;;
esac
exit 0

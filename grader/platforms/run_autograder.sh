#!/usr/bin/env bash
# Whatever happens below, results.json is valid and says whose move it is.
root=${AUTOGRADER_ROOT:-/autograder}
source=$root/source
results=$root/results/results.json
seconds=@SECONDS@
mkdir -p "$root/results"
# If even this script is killed, it is for want of memory: it keeps its own deadline.
cp "$source/unfinished/memory.json" "$results"
# Notebooks run as another user, who must see neither the answers nor the results.
chmod go-rwx "$root" "$source" "$root/results"

PYTHONPATH=$source/lib XDG_CACHE_HOME=$source/cache timeout --kill-after 5 "$seconds" \
    "${GRADER_VENV:-/opt/grader}/bin/python" -P -m grader.commands.gradescope_run "$root"
status=$?
# 137 is any SIGKILL: that of `timeout` if the time is up, else the system's, for memory.
if [ $status != 0 ] && [ $SECONDS -ge "$seconds" ]; then
    cp "$source/unfinished/time.json" "$results"
elif [ $status != 0 ] && [ $status != 137 ]; then
    cp "$source/unfinished/fault.json" "$results"
fi
exit 0

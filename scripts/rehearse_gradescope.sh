#!/usr/bin/env bash
# Does what Gradescope does with an autograder zip, in a fresh Debian root.
set -euo pipefail
usage() {
    cat >&2 <<'END'
Usage, as root on Linux:
  rehearse_gradescope.sh build ROOT ZIP        make ROOT if it is new, unpack ZIP, run setup.sh
  rehearse_gradescope.sh grade ROOT [FILE...]  submit the files, and print results.json

build reads SUITE (bookworm), MIRROR, APT_CONFIG, GRADER_TORCH_INDEX and pip's PIP_* variables.
The folders in PIP_FIND_LINKS and the files PIP_CERT and SSL_CERT_FILE are passed into ROOT.
grade reads MEMORY_MB (768), CPU_PERCENT (50), METADATA (a file) and LANDLOCK (yes or no).
END
    exit 2
}
[ $# -ge 2 ] && [ "$(id -u)" = 0 ] || usage
# In a mount namespace of its own, so that no mount outlives the script.
[ -n "${REHEARSAL_UNSHARED:-}" ] || REHEARSAL_UNSHARED=1 exec unshare --mount "$BASH" "$0" "$@"
action=$1 root=$(realpath -m "$2") here=$(dirname "$(realpath "$0")")
shift 2
clean=(env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin)
# Both actions delete things inside ROOT.
if [ -e "$root" ] && [ ! -e "$root/.rehearsal" ]; then
    echo "$root was not made by this script. Name a new folder." >&2
    exit 2
fi

mount_system() {
    mount -t proc proc "$root/proc"
    mount --rbind /sys "$root/sys"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
    mount -t tmpfs -o size=64m shm "$root/dev/shm"
}

build() {
    [ $# = 1 ] || usage
    if [ ! -e "$root" ]; then
        debootstrap --variant=minbase "${SUITE:-bookworm}" "$root" ${MIRROR:+"$MIRROR"} >&2
        touch "$root/.rehearsal"
    fi
    rm -rf "$root/autograder" "$root/opt/grader"
    python3 -m zipfile --extract "$1" "$root/autograder/source"
    install -m 755 "$root/autograder/source/run_autograder" "$root/autograder/"
    mount_system
    cp /etc/hosts /etc/resolv.conf "$root/etc/"
    local passed=() name folder
    for name in $(compgen -e); do
        case $name in
            PIP_CERT | SSL_CERT_FILE | APT_CONFIG | PIP_CONFIG_FILE | PIP_CONSTRAINT)
                install -D -m 644 "${!name}" "$root/etc/host/$name"
                passed+=("$name=/etc/host/$name") ;;
            PIP_* | GRADER_TORCH_INDEX | *_proxy | *_PROXY) passed+=("$name=${!name}") ;;
        esac
    done
    for folder in ${PIP_FIND_LINKS:-}; do
        if [ -d "$folder" ]; then
            mkdir -p "$root$folder" && mount --bind -o ro "$folder" "$root$folder"
        fi
    done
    "${clean[@]}" "${passed[@]}" chroot "$root" bash /autograder/source/setup.sh
    find "$root/tmp" -mindepth 1 -delete  # as the platform's build does
}

# Prints the folder of this process's cgroup for a version 1 controller.
own_group() {
    echo "/sys/fs/cgroup/$1$(sed -nE "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)"
}

grade() {
    local bytes=$((${MEMORY_MB:-768} * 1024 * 1024)) quota=$((${CPU_PERCENT:-50} * 1000)) peak filter=()
    rm -rf "$root"/autograder/{submission,results,submission_metadata.json}
    mkdir "$root"/autograder/{submission,results}
    [ $# = 0 ] || cp -r -- "$@" "$root/autograder/submission/"
    [ -z "${METADATA:-}" ] || cp "$METADATA" "$root/autograder/submission_metadata.json"
    [ "${LANDLOCK:-yes}" = yes ] || filter=(/opt/grader/bin/python -c "$(cat "$here/without_landlock.py")")
    mount_system

    groups=()
    trap 'rmdir "${groups[@]}"' EXIT
    if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
        groups=("/sys/fs/cgroup/rehearsal-$$") peak=memory.peak
        mkdir "${groups[@]}"
        echo "$bytes" >"${groups[0]}/memory.max"
        [ ! -e "${groups[0]}/memory.swap.max" ] || echo 0 >"${groups[0]}/memory.swap.max"
        echo "$quota 100000" >"${groups[0]}/cpu.max"
    else
        groups=("$(own_group memory)/rehearsal-$$" "$(own_group cpu)/rehearsal-$$")
        peak=memory.max_usage_in_bytes
        mkdir "${groups[@]}"
        echo "$bytes" >"${groups[0]}/memory.limit_in_bytes"
        echo 0 >"${groups[0]}/memory.swappiness"
        echo "$quota" >"${groups[1]}/cpu.cfs_quota_us"
    fi
    # A new container has nothing cached, and the libraries that it reads count as its memory.
    sync -f "$root"
    python3 - "$root/opt/grader" <<'END'
import os, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*"):
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
END
    local TIMEFORMAT="%0R s by the clock, %1U + %1S s of processor time"
    time { (
        exec >"$root/autograder/results/stdout" 2>&1
        for group in "${groups[@]}"; do echo "$BASHPID" >"$group/cgroup.procs"; done
        # As in a container, every process ends with the first.
        timeout --signal KILL 600 unshare --pid --kill-child --mount-proc="$root/proc" \
            "${clean[@]}" chroot "$root" env -C /autograder "${filter[@]}" ./run_autograder
    ); } || echo "run_autograder ended with $?" >&2
    echo "At most $(($(cat "${groups[0]}/$peak") / 1024 / 1024)) MB with cached files" >&2
    python3 -m json.tool "$root/autograder/results/results.json"
}

case $action in
    build | grade) "$action" "$@" ;;
    *) usage ;;
esac

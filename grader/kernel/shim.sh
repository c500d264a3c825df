#!/bin/sh
# Stands in for commands that need the network. A download yields the course text.
command=${0##*/}
case $command in
    wget) target= ;;
    curl) target=- ;;
    *) exit 0 ;;
esac
folder=. url=
while [ $# -gt 0 ]; do
    case $command:$1 in
        *://*) url=${1%%\?*} ;;
        wget:--output-document=*) target=${1#*=} ;;
        wget:-O- | wget:-qO-) target=- ;;
        wget:-O | wget:-[a-z]*O | curl:-o | curl:-[a-zA-Z]*o | curl:--output) target=$2 ;;
        wget:-P) folder=$2 ;;
        curl:-O* | curl:-[a-zA-Z]*O* | curl:--remote-name) target= ;;
    esac
    shift
done
[ "$target" = - ] && exec cat "$COURSE_TEXT"
target=${target:-$folder/${url##*/}}
case $target in
    /*) ;; # opening such a path finds the text anyway
    *) mkdir -p "$(dirname "$target")" && cat "$COURSE_TEXT" > "$target" ;;
esac

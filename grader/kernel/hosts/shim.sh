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
        wget:-O | wget:-[a-z]*O | wget:--output-document | \
            curl:-o | curl:-[a-zA-Z]*o | curl:--output) target=$2 ;;
        wget:-O?*) target=${1#-O} ;;
        wget:-P | wget:--directory-prefix) folder=$2 ;;
        wget:--directory-prefix=*) folder=${1#*=} ;;
        curl:-O* | curl:-[a-zA-Z]*O* | curl:--remote-name) target= ;;
    esac
    shift
done
[ "$target" = - ] && exec cat "$COURSE_TEXT"
target=${target:-$folder/${url##*/}}
case $target in
    *.py | *.ipynb) exit 0 ;; # the copy that was handed in must stay
    "$HOME"/*) ;;
    /*) target=$HOME/elsewhere$target ;; # where Python looks for such a path
esac
mkdir -p "$(dirname "$target")" && cat "$COURSE_TEXT" > "$target"

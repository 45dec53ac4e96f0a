#!/bin/sh
# A CI job to copy: makes the cases of a list, runs your kernel on each, and judges the outputs.
#
#   check-kernels.sh LIST HARNESS [OPTIONS FOR ascq suite...]
#
# HARNESS is your program. It is called as `HARNESS CASE_FOLDER OUTPUT_FOLDER`, reads case.json and
# the inputs from the first, and writes NAME.bin for each output into the second.
# The cases go to cases/, the outputs to device/, which is emptied first, and the verdicts to
# junit.xml. The job fails if a verdict does, or if the harness does.
set -eu
list=$1
harness=$2
shift 2

rm -rf device junit.xml
mkdir device

# Only this run's rows: cases/ may also hold those of another list, filter or shard.
folders=$(ascq suite "$list" --out cases --folders "$@")

while IFS= read -r folder <&3; do
    [ -n "$folder" ] || continue
    mkdir -p "device/$folder"
    if ! "$harness" "cases/$folder" "device/$folder" 3<&-; then
        # Without outputs the row is an error, whatever the harness wrote before it failed.
        echo "$harness failed on cases/$folder" >&2
        find "device/$folder" -mindepth 1 -delete
    fi
done 3<<END
$folders
END

ascq suite "$list" --out cases --actual device --junit junit.xml "$@"

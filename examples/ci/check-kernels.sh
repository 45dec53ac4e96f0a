#!/bin/sh
# A CI job to copy: makes the cases of a list, runs your kernel on each, and judges the outputs.
#
#   check-kernels.sh LIST HARNESS [OPTIONS FOR ascq suite...]
#
# HARNESS is your program. It is called as `HARNESS CASE_FOLDER OUTPUT_FOLDER`, reads case.json and
# the inputs from the first, and writes NAME.bin for each output into the second.
# The verdicts go to junit.xml, and the job fails if one does.
set -eu
list=$1
harness=$2
shift 2

ascq suite "$list" --out cases "$@"

rm -rf device
for case_file in cases/*/case.json; do
    folder=${case_file%/case.json}
    outputs=device/${folder#cases/}
    mkdir -p "$outputs"
    "$harness" "$folder" "$outputs" || echo "$harness failed on $folder" >&2
done

ascq suite "$list" --out cases --actual device --junit junit.xml "$@"

#!/bin/sh
# Phases in a shell script:  jobgauge run -- sh examples/pipeline.sh
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

jobgauge mark begin generate lines=2000000
seq 2000000 | shuf >"$folder/numbers"
jobgauge mark end

jobgauge mark begin sort
sort -n "$folder/numbers" | gzip >"$folder/sorted.gz"
jobgauge mark gauge compressed_bytes "$(wc -c <"$folder/sorted.gz")"
jobgauge mark end

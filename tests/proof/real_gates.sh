#!/bin/sh
# Gates an unchanged build against itself, then against itself with one size of all-reduce made slower.
# Usage: real_gates.sh BUILD OUT THRESHOLD_PERCENT LAUNCHES UNCHANGED_GATES SLOWED_GATES
set -eu
[ $# = 6 ] || { sed -n 's/^# Usage/Usage/p' "$0" >&2; exit 2; }
build=$(cd "$1" && pwd) out=$2 threshold=$3 launches=$4
ringside=$build/bin/ringside

# gate NAME PERCENT: both sides load the shim, and only the candidate is slowed by it.
gate() {
  "$ringside" launch --repeat "$launches" --out "$out/$1" --candidate-env "SLOW_PERCENT=$2" -- \
    mpirun -np 2 env "LD_PRELOAD=$build/tests/libslow_all_reduce.so" SLOW_BYTES=65536 \
    "$ringside" run --backend mpi --memory host --op all_reduce,all_gather --size 16KiB:256KiB:x4 --iterations 200 \
    >/dev/null
  code=0
  "$ringside" compare "$out/$1/baseline" "$out/$1/candidate" --threshold "$threshold%" >"$out/$1/table.txt" || code=$?
  echo "$1: exit $code, $(tail -n 1 "$out/$1/table.txt")"
}

for i in $(seq "$5"); do gate "unchanged-$i" 0; done
for i in $(seq "$6"); do gate "slowed-$i" $((2 * threshold)); done

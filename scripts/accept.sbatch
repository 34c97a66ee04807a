#!/usr/bin/env bash
#SBATCH --job-name=ringside-accept
#SBATCH --time=30
#
# Maps the hosts, measures every pair, and names the suspects. It exits as `ringside links` does where that
# fails, else as `ringside diagnose` does, or with 1 where only the topology has findings.
# usage: sbatch --nodes=16 --ntasks-per-node=8 --gpus-per-node=8 scripts/accept.sbatch OUT [LINKS_FLAG...]
# $RINGSIDE is the program [ringside, on the PATH], and $SLURM_MPI_TYPE how srun starts MPI [pmix].
set -euo pipefail

out=${1:?usage: sbatch [SBATCH_FLAG...] accept.sbatch OUT [LINKS_FLAG...]}
ringside=${RINGSIDE:-ringside}
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}

threshold=()
previous=
for word in "${@:2}"; do
  [[ $previous != --threshold ]] || threshold=(--threshold "$word")
  [[ $word != --threshold=* ]] || threshold=("$word")
  previous=$word
done

topology=0
srun "$ringside" topo --out "$out" || topology=$?
((topology <= 1)) || exit "$topology"

# A run that got stuck or met wrong data has results worth reading too. One that was refused has none.
links=0
srun "$ringside" links --out "$out/links" "${@:2}" || links=$?
((links != 2)) || exit 2
verdict=0
"$ringside" report "$out/links" --html "$out/report.html" || verdict=$?
"$ringside" diagnose "$out/links" --json "$out/diagnosis.json" "${threshold[@]}" || verdict=$?
((links == 0)) || exit "$links"
((verdict == 0)) || exit "$verdict"
exit "$topology"

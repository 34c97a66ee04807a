#!/usr/bin/env bash
#SBATCH --job-name=ringside-accept
#SBATCH --time=60
#SBATCH --cpus-per-task=4
#
# Maps the hosts, measures every pair on every rail, and names the suspects. It exits as `ringside links` does
# where that fails, else as `ringside diagnose` does. Ask for one task for each GPU.
# usage: sbatch --nodes=16 --ntasks-per-node=8 --gpus-per-node=8 scripts/accept.sbatch OUT [LINKS_FLAG...]
# $RINGSIDE is the program [ringside, on the PATH], and $SLURM_MPI_TYPE how srun starts MPI [pmix].
set -euo pipefail

out=${1:?usage: sbatch [SBATCH_FLAG...] accept.sbatch OUT [LINKS_FLAG...]}
ringside=${RINGSIDE:-ringside}
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}

# NCCL's proxy thread needs a CPU beside the rank's own, and srun of Slurm 22.05 does not inherit the number.
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-4}

# A GPU that has no task is not measured, and Slurm's default is one task on each host.
tasks_here=${SLURM_TASKS_PER_NODE:-1}
tasks_here=${tasks_here%%[^0-9]*}
if ((tasks_here < ${SLURM_GPUS_ON_NODE:-0})); then
  echo "accept.sbatch: give sbatch --ntasks-per-node=$SLURM_GPUS_ON_NODE, a task for each GPU" >&2
  exit 2
fi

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
"$ringside" diagnose "$out" --json "$out/diagnosis.json" "${threshold[@]}" || verdict=$?
((links == 0)) || exit "$links"
exit "$verdict"

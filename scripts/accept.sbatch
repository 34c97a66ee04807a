#!/usr/bin/env bash
#SBATCH --job-name=ringside-accept
#SBATCH --time=60
#SBATCH --exclusive
#
# Runs `ringside accept`, and exits as it does. Ask for one task for each GPU.
# usage: sbatch --nodes=16 --ntasks-per-node=8 --gpus-per-node=8 scripts/accept.sbatch OUT [ACCEPT_FLAG...]
# $RINGSIDE is the program [ringside, on the PATH], and $SLURM_MPI_TYPE how srun starts MPI [pmix].
set -euo pipefail

out=${1:?usage: sbatch [SBATCH_FLAG...] accept.sbatch OUT [ACCEPT_FLAG...]}

# A GPU that has no task is not measured, and Slurm's default is one task on each host.
tasks_here=${SLURM_TASKS_PER_NODE:-1}
tasks_here=${tasks_here%%[^0-9]*}
if ((tasks_here < ${SLURM_GPUS_ON_NODE:-0})); then
  echo "accept.sbatch: give sbatch --ntasks-per-node=$SLURM_GPUS_ON_NODE, a task for each GPU" >&2
  exit 2
fi

# NCCL's proxy thread needs a CPU beside the rank's own. The tasks get all of their host's CPUs and see all of its
# GPUs, which NVLink needs. Each rank then moves itself near its GPU.
cpus=${SLURM_CPUS_PER_TASK:-$((${SLURM_CPUS_ON_NODE:-$tasks_here} / tasks_here))}
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$cpus" --cpu-bind=none --gpu-bind=none \
  "${RINGSIDE:-ringside}" accept --out "$out" "${@:2}"

#!/usr/bin/env bash
# Usage: [GPUS=8] [GPUS_PER_NODE=8] tools/slurm_train.sh PARTITION JOB CONFIG [options of train]
set -euo pipefail
per_node="${GPUS_PER_NODE:-8}"
exec srun --partition "$1" --job-name "$2" --gres "gpu:$per_node" --ntasks "${GPUS:-8}" \
    --ntasks-per-node "$per_node" --cpus-per-task "${CPUS_PER_TASK:-5}" --kill-on-bad-exit=1 \
    "${PYTHON:-python}" -m crowdtool train "$3" --launcher slurm "${@:4}"

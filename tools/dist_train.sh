#!/usr/bin/env bash
# Usage: tools/dist_train.sh CONFIG PROCESSES [options of train]
set -euo pipefail
exec "${PYTHON:-python}" -m torch.distributed.run --nproc-per-node "$2" --nnodes "${NNODES:-1}" \
    --node-rank "${NODE_RANK:-0}" --master-addr "${MASTER_ADDR:-127.0.0.1}" --master-port "${PORT:-29500}" \
    -m crowdtool train "$1" --launcher pytorch "${@:3}"

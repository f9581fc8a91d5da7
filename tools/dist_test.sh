#!/usr/bin/env bash
# Usage: tools/dist_test.sh CONFIG CHECKPOINT PROCESSES [options of test]
set -euo pipefail
exec "${PYTHON:-python}" -m torch.distributed.run --nproc-per-node "$3" --nnodes "${NNODES:-1}" \
    --node-rank "${NODE_RANK:-0}" --master-addr "${MASTER_ADDR:-127.0.0.1}" --master-port "${PORT:-29500}" \
    -m crowdtool test "$1" "$2" --launcher pytorch "${@:4}"

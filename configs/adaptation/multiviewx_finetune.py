_base_ = "terrace_finetune.py"

data_root = "data/MultiviewX"
target = dict(type="MultiviewX", max_side=960)

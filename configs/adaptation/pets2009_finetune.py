_base_ = "terrace_finetune.py"

data_root = "data/PETS2009"
target = dict(type="PETS2009", max_side=960, cell_m=0.1)

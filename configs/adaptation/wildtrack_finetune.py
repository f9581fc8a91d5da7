_base_ = "terrace_finetune.py"

data_root = "data/Wildtrack"
target = dict(type="Wildtrack", max_side=960)

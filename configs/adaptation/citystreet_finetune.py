_base_ = "terrace_finetune.py"

data_root = "data/CityStreet"
target = dict(type="CityStreet", max_side=960, cell_m=0.1)

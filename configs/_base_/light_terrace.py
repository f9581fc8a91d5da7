_base_ = "light_rigs.py"

data_root = "data/EPFL_Terrace"
data = dict(type="Terrace")

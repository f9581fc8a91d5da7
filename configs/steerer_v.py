# STEERER-V for two CPU cores: a light pretrained backbone, on simulated data made on first use.
# The paper's recipe (HRNet-W48, 300 epochs) is in configs/volume/steerer_v/.
# For the real dataset, add:  --cfg-options data_root=/path/to/anthropos_v
_base_ = ["_base_/short_demo.py", "volume/steerer_v/_light.py"]

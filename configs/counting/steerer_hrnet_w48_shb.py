# STEERER as published (Han et al., ICCV 2023), on ShanghaiTech Part B.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/models/steerer_hrnet_w48.py",
    "../_base_/datasets/shanghaitech.py",
    "../_base_/schedules/adamw_cosine.py",
]

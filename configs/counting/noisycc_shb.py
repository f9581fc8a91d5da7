_base_ = ["../_base_/methods/noisycc.py", "../_base_/datasets/shanghaitech.py"]

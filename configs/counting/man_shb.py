_base_ = ["../_base_/methods/man.py", "../_base_/datasets/shanghaitech.py"]

_base_ = ["../_base_/methods/mcnn.py", "../_base_/datasets/shanghaitech.py"]

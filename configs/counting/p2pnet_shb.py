_base_ = ["../_base_/methods/p2pnet.py", "../_base_/datasets/shanghaitech.py"]

_base_ = ["../_base_/methods/csrnet.py", "../_base_/datasets/shanghaitech.py"]

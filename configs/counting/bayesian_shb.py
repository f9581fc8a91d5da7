_base_ = ["../_base_/methods/bayesian.py", "../_base_/datasets/shanghaitech.py"]

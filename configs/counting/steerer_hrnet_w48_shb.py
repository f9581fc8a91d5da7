_base_ = ["../_base_/methods/steerer.py", "../_base_/datasets/shanghaitech.py"]

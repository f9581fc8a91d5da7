_base_ = ["../_base_/methods/gramformer.py", "../_base_/datasets/shanghaitech.py"]

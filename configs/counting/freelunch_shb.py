_base_ = ["../_base_/methods/freelunch.py", "../_base_/datasets/shanghaitech.py"]

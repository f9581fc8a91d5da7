_base_ = ["../_base_/methods/gloss.py", "../_base_/datasets/shanghaitech.py"]

# The model of steerer_v.py at the other light methods' budget, which is a third of its own.
_base_ = ["../../_base_/light_demo.py", "_light.py"]

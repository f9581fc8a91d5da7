# MVDeTr on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_small.py", "_light.py"]

# Its count is its number of peaks, and the threshold that is best for MODA leaves out a third of
# the people. On validation, this lower one counts better than the mean for four points of MODA.
model = dict(fusion=dict(views=5, height_m=1.55), head=dict(threshold=0.2))

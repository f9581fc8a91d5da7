_base_ = ["../../_base_/light_terrace.py", "../../_base_/models/rigs_light/gauge.py"]

model = dict(head=dict(sigma=1.0, peaks=dict(reach=2.5)))

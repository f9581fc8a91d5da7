# MVOT on the light network, for EPFL Terrace.
_base_ = ["../../_base_/light_terrace.py", "../baseline/_light.py"]

# As the official code does where feet are labelled.
model = dict(
    fusion=dict(heights_m=(0.0,)),
    head=dict(loss=dict(type="MahalanobisOTLoss"), peaks=dict(radius=0.5)),
)

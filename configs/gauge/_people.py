# The packaged model for single images: one network finds people, and a second measures them.
_atto = dict(type="TimmPyramid", name="convnext_atto.d2_in1k", drop_path_rate=0.1)
model = dict(
    type="PeopleEstimator",
    backbone=_atto,
    neck=dict(type="TopDown", width=64, channels=24, keep_coarser=True),
    head=dict(type="PeopleHead", width=24, sigma=1.25),
    bodies=dict(type="BodyReader", backbone=dict(_atto, strides=(16,), out_indices=(2,))),
)

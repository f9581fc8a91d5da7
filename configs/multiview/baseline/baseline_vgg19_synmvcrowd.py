# VGG19 without its last pooling.
_base_ = "baseline_synmvcrowd.py"

model = dict(
    backbone=dict(type="TimmPyramid", name="vgg19.tv_in1k", strides=(16,), out_indices=(4,))
)

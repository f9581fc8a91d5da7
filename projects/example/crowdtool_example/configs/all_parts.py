# All five of the example's components, on simulated rigs.
_base_ = "crowdtool::_base_/light_rig_counting.py"
custom_imports = dict(imports=["crowdtool_example"])

model = dict(
    type="MultiViewEstimator",
    backbone=dict(type="TwoConvs"),
    fusion=dict(type="SoftmaxFusion"),
    head=dict(type="PoissonHead"),
)
data = dict(type="CompassRigs", views=None)
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=1.0))
test_evaluator = [dict(type="CountMetric"), dict(type="WorstUndercount")]

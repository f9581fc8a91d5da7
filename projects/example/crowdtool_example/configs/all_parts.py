# All five of the example's components, on simulated rigs.
import sys

# "crowdtool::_base_/light_rig_counting.py", in a form that plain mmengine reads too.
_base_ = __import__("crowdtool.engine.config_files", fromlist="*").base_path(
    "_base_/light_rig_counting.py"
)

sys.path.append("{{fileDirname}}/../..")  # where plain mmengine finds the module
custom_imports = dict(imports=["crowdtool_example"])

model = dict(
    type="MultiViewEstimator",
    backbone=dict(type="TwoConvs"),
    fusion=dict(type="SoftmaxFusion"),
    head=dict(type="PoissonHead"),
)
data = dict(_base_.data, type="CompassRigs", views=None)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=data)
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=1.0))
test_evaluator = [dict(type="CountMetric"), dict(type="WorstUndercount")]

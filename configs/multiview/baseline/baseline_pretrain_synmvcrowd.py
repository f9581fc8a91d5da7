# The baseline's first stage: the extractor and 2D head on head points. Its length is our choice.
_base_ = "baseline_synmvcrowd.py"

model = dict(image_only=True)
train_cfg = dict(max_epochs=20, val_interval=5)
val_evaluator = test_evaluator = [dict(type="ViewCountMetric")]
default_hooks = dict(checkpoint=dict(metric="count/mae", higher_is_better=False))

_base_ = "light_rig_small.py"

val_evaluator = test_evaluator = [dict(type="CountMetric")]
default_hooks = dict(checkpoint=dict(metric="count/mae", higher_is_better=False))

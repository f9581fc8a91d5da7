data_root = "data/anthropos_v"
data = dict(type="AnthroposV", max_side=2048)
test_evaluator = [dict(type="VolumeMetric")]

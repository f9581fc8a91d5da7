data_root = "data/jhu_crowd_v2.0"
data = dict(type="JHU", max_side=2048)
test_evaluator = [dict(type="CountMetric"), dict(type="LocalizationMetric")]

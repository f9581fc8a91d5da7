data_root = "data/UCF-QNRF_ECCV18"
data = dict(type="QNRF", short_side=(512, 2048))
test_evaluator = [dict(type="CountMetric"), dict(type="LocalizationMetric")]

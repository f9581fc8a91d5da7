data_root = "data/ShanghaiTech"
data = dict(type="ShanghaiTech", part="A", max_side=2048)
test_evaluator = [dict(type="CountMetric"), dict(type="LocalizationMetric")]

data_root = "data/NWPU-Crowd"
data = dict(type="NWPU", max_side=2048)
test_evaluator = [
    dict(type="CountMetric"),
    dict(type="LocalizationMetric"),
    dict(type="HeadRadiusMetric"),
]

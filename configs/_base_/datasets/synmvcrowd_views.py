# SynMVCrowd's single-image benchmark. For another rig, set data.rig.type and data_root.
data_root = "data/SynMVCrowd"
data = dict(type="RigViews", rig=dict(type="SynMVCrowd"), epoch_share=10 / 200)
test_evaluator = [dict(type="CountMetric"), dict(type="LocalizationMetric", radii_px=(3,))]

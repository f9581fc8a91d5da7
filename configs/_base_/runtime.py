default_scope = "crowdtool"
runner_type = "CrowdRunner"
randomness = dict(seed=0)
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50),
    record=dict(type="TrainingRecordHook"),
    checkpoint=dict(type="BestAndLastHook", metric="count/mae"),
    threshold=dict(type="ThresholdHook"),
    report=dict(type="ReportHook"),
)
log_processor = dict(window_size=50, num_digits=3)
find_unused_parameters = True  # on several devices: a crop without people trains fewer layers
val_cfg = dict()
test_cfg = dict()

_base_ = "shb_adversarial.py"

data_root = "data/mall_dataset"
target = dict(_delete_=True, type="Mall", target_domain=True)

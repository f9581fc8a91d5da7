_base_ = "shb_finetune.py"

data_root = "data/UCF_CC_50"
target = dict(_delete_=True, type="UCFCC50", fold=0, target_domain=True)

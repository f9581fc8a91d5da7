# Fine-tuning on Part B. For a tenth of its labels, add:  --cfg-options labelled.share=0.1
_base_ = "../_base_/adaptation/shb.py"

train_dataloader = dict(dataset=dict(uses=["target", "labelled", "crops"]))

_base_ = "shb_finetune.py"

target = dict(part="A")

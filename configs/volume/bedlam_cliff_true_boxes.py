# The oracle row. Test bedlam_cliff's checkpoint with it.
_base_ = "bedlam_cliff.py"

model = dict(true_boxes=True)

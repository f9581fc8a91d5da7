# SHOT (Song et al., ICCV 2021), with its planes hung from head height.
_base_ = "../mvdet/mvdet_synmvcrowd.py"

model = dict(fusion=dict(type="StackedHomographies", heights_m=(1.75, 1.65, 1.45, 1.15, 0.75)))
optim_wrapper = dict(optimizer=dict(momentum=0.9))
param_scheduler = dict(eta_max=0.15)

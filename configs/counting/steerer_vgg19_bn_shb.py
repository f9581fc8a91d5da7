# STEERER's VGG19-BN variant, on ShanghaiTech Part B.
_base_ = "steerer_hrnet_w48_shb.py"

model = dict(backbone=dict(type="VGGPyramid", name="vgg19_bn.tv_in1k"))

# SVCW on the light network.
_base_ = "../../_base_/models/light_rig.py"

model = dict(
    fusion=dict(
        _delete_=True,
        type="ViewContribution",
        widths=(16, 16),
        weigh_widths=(8,),
        sigma=1.25,
        peak=1.0,
    )
)

_base_ = "../../counting/steerer/_light.py"

# A person holds some 70 litres, so a scale of 2 gives maps as large as a counter's 100 does.
# In a few minutes the published squared error cannot learn packed and sparse frames alike.
model = dict(
    head=dict(
        codec=dict(quantity="part_volume"),
        density_scale=2.0,
        softplus=True,
        loss=dict(error="poisson", total_weight=2.0),
    ),
)

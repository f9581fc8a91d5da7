# The example's head, at the budget of the model zoo's counting table.
_base_ = "crowdtool::counting/bayesian_light_shb.py"
custom_imports = dict(imports=["crowdtool_example"])

model = dict(head=dict(_delete_=True, type="PoissonHead"))
test_evaluator = [dict(type="CountMetric")]

# The example's head, at the budget of the model zoo's counting table.
import sys

# These are "crowdtool::NAME", in a form that plain mmengine reads too.
_base_ = [
    __import__("crowdtool.engine.config_files", fromlist="*").base_path(name)
    for name in ("_base_/light_shb.py", "_base_/models/light.py")
]

sys.path.append("{{fileDirname}}/../..")  # where plain mmengine finds the module
custom_imports = dict(imports=["crowdtool_example"])

model = dict(head=dict(_delete_=True, type="PoissonHead"))
test_evaluator = [dict(type="CountMetric")]

from pathlib import Path

from setuptools import find_namespace_packages, setup

EXTRAS = ("bodies", "benchmarks", "det", "dev", "mmcv", "pot")


def requirements(name: str) -> list[str]:
    return Path("requirements", f"{name}.txt").read_text().split()


# The top-level configs/ folder installs as crowdtool.configs, so a config can be named anywhere.
configs = find_namespace_packages(include=["configs", "configs.*"], exclude=["*.__pycache__"])
code = find_namespace_packages(include=["crowdtool", "crowdtool.*"], exclude=["*.__pycache__"])

setup(
    packages=code + [f"crowdtool.{name}" for name in configs],
    package_dir={"crowdtool": "crowdtool", "crowdtool.configs": "configs"},
    package_data={"": ["*.safetensors", "*.jinja", "*.md", "*.css", "*.js", "*.svg"]},
    install_requires=requirements("runtime"),
    extras_require={name: requirements(name) for name in EXTRAS},
)

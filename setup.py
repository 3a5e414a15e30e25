# The metadata stays here: with a [project] table in pyproject.toml, `colcon build` fails.
from pathlib import Path

from setuptools import Extension, find_packages, setup

NAME = "memory_layer"
# `colcon build --symlink-install` runs a link to this file, in a folder that has no README.
README = Path(__file__).resolve().with_name("README.md")
ROS_WHEELS = (
    "rclpy",
    "rmw-fastrtps-cpp",
    "diagnostic-msgs",
    "std-srvs",
    "sensor-msgs",
    "nav-msgs",
    "trajectory-msgs",
)
# trimesh reads meshes, DAE with pycollada, and carries the three.js that draws the robot.
REPORT = ("plotly>=5", "Jinja2>=3", "Pillow>=9", "trimesh>=4.8.3", "pycollada>=0.7")
# pyarrow 26 needs NumPy 2 and doesn't tell pip. Up to Kilted, on Python 3.12, ROS has NumPy 1.
PYARROW = ("pyarrow>=12", "pyarrow<26; python_version < '3.13'")
WEB = ("starlette>=0.40", "uvicorn>=0.29")
LEROBOT = (*PYARROW, "pandas>=1.3", "av>=12", "Pillow>=9")
FLEET = ["psycopg[binary]>=3.1", "boto3>=1.36", "pyrage>=1.2"]


def listed(pattern: str) -> list[str]:
    return sorted(map(str, Path().glob(pattern)))


setup(
    name=NAME,
    version="0.1.0",
    description="A black box and task memory for ROS 2 robots",
    long_description=README.read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    # With no C compiler the package still installs, and the nodes take messages through rclpy.
    ext_modules=[
        Extension(
            f"{NAME}.ros.transport._take_loop",
            [f"{NAME}/ros/transport/_take_loop.c"],
            optional=True,
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
    package_data={
        NAME: [
            "py.typed",
            "ros/transport/*.xml",
            "ros/transport/*.c",
            "demo/*.urdf",
            "demo/*.yaml",
            "report/pages/*",
            "web/pages/*.*",
            "web/pages/live/*",
            "web/static/*",
            "gazebo/*.config",
            "fleet/migrations/*.sql",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml", "plugin.xml"]),
        (f"share/{NAME}/launch", listed("launch/*.launch.py")),
        (f"share/{NAME}/config", listed("config/*.yaml")),
        (f"share/{NAME}/config/tasks", listed("config/tasks/*.yaml")),
        (f"share/{NAME}/cmake", listed("resource/cmake/*.cmake")),
        (f"include/{NAME}", listed(f"include/{NAME}/*.hpp")),
        (f"lib/{NAME}", listed("resource/libexec/*")),
    ],
    # No upper bounds and a low floor for NumPy: installing must never replace the system's.
    install_requires=[
        "numpy>=1.21",
        "pydantic>=2.7",
        "PyYAML>=5.4",
        "click>=8.0",
        "rich>=11",
        "mcap>=1.1",
        "rosbags>=0.10",
        "lz4",
        "zstandard",
    ],
    extras_require={
        "ros": [f"ros-jazzy-{name}" for name in ROS_WHEELS],
        "review": [*REPORT, *PYARROW],
        "web": [*REPORT, *WEB],
        "fleet": FLEET,
        "lerobot": LEROBOT,
        "mcp": ["mcp>=2", "Pillow>=9"],
        "embeddings": ["sentence-transformers>=3", "usearch>=2.12"],
        "demo": [*REPORT, *WEB, "mujoco>=3.1"],
        "test": [
            *REPORT,
            *WEB,
            *FLEET,
            *LEROBOT,
            *(
                "pytest>=6.2,<9",
                "pytest-xdist>=2.5",
                "pytest-timeout>=2.1",
                "hypothesis>=6.36",
                "selenium>=4",
            ),
            *("mcp>=2", "networkx", "duckdb"),
            "cyclonedds>=0.10.2; platform_machine == 'x86_64' and python_version < '3.14'",
            "eclipse-zenoh>=1.2",
            "PySide6-Essentials",
            "PyQt5!=5.15.12; platform_machine == 'x86_64'",  # that wheel crashes at its start
        ],
    },
    entry_points={
        "console_scripts": ["memory-layer = memory_layer.cli.main:main"],
        "ros2cli.command": ["memory = memory_layer.cli.ros2_command:MemoryCommand"],
    },
    zip_safe=False,
)

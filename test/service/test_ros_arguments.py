"""Parameters and names from a ROS command line: each is honoured, refused or named."""

import pytest

from memory_layer.base.errors import MemoryLayerError
from memory_layer.service.ros_arguments import RosArguments


@pytest.fixture
def read(tmp_path):
    def parameters(text, *more):
        (path := tmp_path / "params.yaml").write_text(text)
        return RosArguments(["--ros-args", "--params-file", str(path), *more]).parameters("/g1")

    return parameters


def section(nodes, content):
    return f"{nodes}: {{ros__parameters: {{{content}}}}}\n"


@pytest.mark.parametrize(
    "nodes",
    ["/**", "/g1/*", "/*/state_window", "/**/event_timeline", "/g1/task_context", "failure_trigger",
     "memory_layer"],
)  # fmt: skip
def test_a_section_for_any_of_the_nodes_holds_for_all(read, nodes):
    found = read(section(nodes, "robot_id: 007, use_sim_time: True"))
    assert (found.overrides, found.use_sim_time, found.warnings) == ({"robot_id": "007"}, True, [])


def test_a_namespace_may_be_a_level_and_a_later_value_wins(read):
    text = "g1:\n  " + section("state_window", "before: 9, after: 1")
    assert read(text, "-p", "after:=2s").overrides == {"before": "9", "after": "2s"}


def test_a_renamed_node_has_its_section(tmp_path):
    (path := tmp_path / "params.yaml").write_text(section("recorder", "before: 9"))
    given = RosArguments(["--ros-args", "-r", "__node:=recorder", "--params-file", str(path)])
    assert given.parameters("/", given.node_names("state_window")).overrides == {"before": "9"}


def test_what_may_be_for_other_nodes_is_named_and_what_is_theirs_is_not(read):
    text = section("/**", "wheel: {radius: 1}, qos_overrides./tf.depth: 1") + section(
        "amcl", "a: 1"
    )
    (warning,) = read(text).warnings
    assert warning.endswith("params.yaml: the memory nodes do not use wheel.radius")


@pytest.mark.parametrize("nodes", ["/g2/state_window", "/*", "state_windw"])
def test_a_file_with_nothing_for_these_nodes_is_named(read, nodes):
    found = read(section(nodes, "before: 9"))
    assert not found.overrides
    assert "params.yaml is not used" in found.warnings[0]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (section("/**", "window: {before: 9}"), "window.before is not .* put `window` in the conf"),
        (section("/**", "topics: [/a]"), "put `topics` in the configuration"),
        (section("/**", "robotid: a"), "did you mean robot_id"),
        (section("event_timeline", "colour: red"), "colour is not a parameter"),
        (section("/**", "before: [1, 2]"), "before must be a single value"),
        (section("/**", "use_sim_time: maybe"), "must be true or false"),
        (section("/**", "after: 1") + section("task_context", "after: 2"), "must agree"),
        ("window: {before: 9s}", "not a ROS parameter file: window.before .* give it as `config`"),
        ("ros__parameters: {before: 9s}", "not a ROS parameter file"),
        ("a: [", "params.yaml is not YAML"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_the_reason(read, text, reason):
    with pytest.raises(MemoryLayerError, match=reason):
        read(text)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("--params-file a.yaml", "takes only what follows --ros-args"),
        ("--ros-args --params-file /no/such.yaml", "cannot read the parameter file"),
        ("--ros-args -p", "needs a value"),
        ("--ros-args -p before=9", "name:=value"),
        ("--ros-args -p task_context:colour:=red", "colour is not a parameter"),
        ("--ros-args -r __node:=event_timeline", "another memory node is event_timeline"),
        ("--ros-args -r __node:=a -r event_timeline:__node:=a", "another memory node is a"),
        ("--ros-args -r task_context:__ns:=/g1", "must share a namespace"),
    ],
)
def test_a_command_line_that_cannot_be_honoured_is_refused_with_the_reason(line, reason):
    def start():
        given = RosArguments(line.split())
        given.parameters(given.namespace("task_context"))

    with pytest.raises(MemoryLayerError, match=reason):
        start()


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("-r __node:=task_context", ["task_context", "event_timeline"]),
        ("-r __name:=a -r __node:=b", ["a", "event_timeline"]),
        ("-r __node:=a --remap event_timeline:__node:=b", ["a", "b"]),
        ("-r state_window:__node:=a -r /x:=/y", ["task_context", "event_timeline"]),
    ],
)
def test_each_node_of_a_process_keeps_a_name_of_its_own(line, names):
    given = RosArguments(["--ros-args", *line.split()])
    assert list(given.node_names("task_context").values()) == names

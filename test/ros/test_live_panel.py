"""The rqt plugin's panel, against real nodes, over ROS alone."""

import pytest

from memory_layer.cases.labels import read_labels
from support.bench import Tasks
from support.qt import lines, shown
from support.scenes import TABLE

Float64 = pytest.importorskip("std_msgs.msg", reason="ROS 2 is not installed").Float64
CONFIG = "window: {before: 1s, after: 0s}\ntopics: [/x]\ntasks: [pick.yaml]"


def test_it_shows_history_and_news_and_its_buttons_work(nodes, peer, panel):
    peer.stream(Float64, "/x", Float64)
    nodes.start(CONFIG, pick=TABLE)
    peer.emit("notice", code="before")
    peer.do("start", task="pick")
    panel.operator.setText("王")
    panel.go_live()
    shown(lambda: ["▶ reach", "running", "1", "1 retries left"] in lines(panel.tasks))
    shown(lambda: {"/x", "task_context"} <= {line[0] for line in lines(panel.health)})
    peer.emit("notice", code="after")
    shown(lambda: {"before", "after"} <= {e.code for e in panel.timeline.model.by_id.values()})
    panel.buttons["Take over"].click()
    shown(lambda: lines(panel.tasks)[0][:2] == ["Takeover by 王", "driving"])
    panel.buttons["Release"].click()
    panel.form.fields["phase"].setCurrentText("grasp")
    panel.form.accept()
    peer.task(phase="grasp")
    panel.buttons["Dump"].click()
    shown(lambda: [line[1] for line in lines(panel.cases)] == ["dump", "takeover"])
    panel.cases.setCurrentItem(panel.cases.topLevelItem(1))
    panel.buttons["Label"].click()
    panel.form.fields["severity"].setCurrentText("cycle_time")
    panel.form.accept()
    shown(lambda: lines(panel.cases)[1][2] == "cycle_time")
    assert read_labels(nodes.cases(code="takeover")[0])["history"][0]["by"] == "王"
    assert (
        peer.send("label", case_id="../cases", cause="control")["error"]["code"] == "unknown_case"
    )


def test_it_pages_back_and_fills_in_what_it_missed_while_the_nodes_were_down(nodes, peer, panel):
    def log(count):
        writer = Tasks(nodes.data_dir.log)
        first = writer.emit(type="notice")
        writer.log_writer.serve(
            writer.now,
            events=[first.model_copy(update={"id": f"{first.id}{n}"}) for n in range(count - 1)],
        )
        writer.log_writer.close()

    nodes.data_dir.create()
    log(6000)
    nodes.start(only=["task_context"])
    panel.go_live()
    model = panel.timeline.model
    shown(lambda: model.rowCount() == 5500)
    panel.timeline.earlier.click()
    shown(lambda: model.rowCount() == 6000)
    nodes.kill("task_context")
    shown(lambda: "did not answer" in panel.link.text())
    log(1200)
    nodes.restart("task_context")
    shown(lambda: model.rowCount() == 7200 and "Live" in panel.link.text())
    nodes.kill("task_context")
    for path in nodes.data_dir.path.glob("log.db*"):
        path.unlink()
    nodes.restart("task_context")
    peer.emit("notice", code="fresh")
    shown(lambda: [event.code for event in model.by_id.values()] == ["fresh"])

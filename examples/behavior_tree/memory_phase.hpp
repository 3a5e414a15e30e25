// A BehaviorTree.CPP 4 adapter for `mode: follow`. The tree stays in charge: wrap each step in a
// <Phase>, and a restarted tree skips the phases that its task has already completed.
#pragma once

#include <behaviortree_cpp/decorator_node.h>

#include <algorithm>
#include <behaviortree_cpp/contrib/json.hpp>
#include <chrono>
#include <random>
#include <rclcpp/rclcpp.hpp>
#include <std_msgs/msg/string.hpp>
#include <string>
#include <utility>

// One task in the memory. Use it from the thread that ticks the tree.
class MemoryTask {
 public:
  using Json = nlohmann::json;
  using String = std_msgs::msg::String;

  // Starts the task, or rejoins it if `task_id` is under way.
  MemoryTask(const std::string& name, const std::string& task_id)
      : node_(rclcpp::Node::make_shared("behavior_tree_memory")), task_id_(task_id) {
    commands_ = node_->create_publisher<String>("memory/command", 10);
    replies_ = node_->create_subscription<String>("memory/reply", 100, [this](const String& m) {
      const Json reply = Json::parse(m.data, nullptr, false);
      if (reply.is_object() && reply["id"] == awaited_) reply_ = reply;
    });
    overviews_ = node_->create_subscription<String>(
        "memory/task", rclcpp::QoS(10).transient_local(), [this](const String&) { stale_ = true; });
    executor_.add_node(node_);
    const Json reply = send({{"op", "start"}, {"task", name}, {"mode", "follow"}});
    if (reply["ok"] != true) throw std::runtime_error(reply["error"]["message"].dump());
    to_skip_ = task_["completed"];
  }

  // Resends until it is answered, which also rides out a restart of the memory.
  Json send(Json command) {
    using namespace std::chrono;
    command["task_id"] = task_id_;
    command["id"] = awaited_ = std::to_string(random_()) + "-" + std::to_string(random_());
    String message;
    message.data = command.dump();
    for (int tries = 0; tries < 50 && rclcpp::ok(); ++tries) {
      reply_ = nullptr;
      commands_->publish(message);
      const auto resend_at = steady_clock::now() + 200ms;
      while (steady_clock::now() < resend_at && rclcpp::ok()) {
        executor_.spin_once(10ms);
        if (reply_.is_null() || (reply_["ok"] != true && reply_["error"]["retryable"] == true)) {
          continue;
        }
        if (reply_["task"].is_object()) task_ = reply_["task"];
        return reply_;
      }
    }
    if (!rclcpp::ok()) throw std::runtime_error("ROS has been shut down");
    throw std::runtime_error("task_context did not answer within 10 s");
  }

  // The task as it stands. It is read again whenever `memory/task` has changed.
  const Json& now() {
    executor_.spin_some();
    if (std::exchange(stale_, false)) send({{"op", "task"}});
    return task_;
  }

  // True once for each phase that was completed before this process started.
  bool skip(const std::string& phase) {
    const auto found = std::find(to_skip_.begin(), to_skip_.end(), phase);
    if (found == to_skip_.end()) return false;
    to_skip_.erase(found);
    return true;
  }

 private:
  rclcpp::Node::SharedPtr node_;
  rclcpp::executors::SingleThreadedExecutor executor_;
  rclcpp::Publisher<String>::SharedPtr commands_;
  rclcpp::Subscription<String>::SharedPtr replies_, overviews_;
  std::random_device random_;
  std::string task_id_, awaited_;
  Json reply_, task_, to_skip_;
  bool stale_ = false;
};

// <Phase name="grasp"> reports its child as an attempt. While an operator drives or the task is
// interrupted, it halts the child and waits, and then starts the child again. The tree decides
// what comes next, so a `phase` given to `release` or `resume` does not move it.
class Phase : public BT::DecoratorNode {
 public:
  Phase(const std::string& name, const BT::NodeConfig& config, MemoryTask* task)
      : BT::DecoratorNode(name, config), task_(task) {}

  static BT::PortsList providedPorts() { return {}; }

  void halt() override {
    attempt_ = nullptr;
    BT::DecoratorNode::halt();
  }

 private:
  BT::NodeStatus tick() override {
    if (task_->skip(name())) return BT::NodeStatus::SUCCESS;
    setStatus(BT::NodeStatus::RUNNING);
    const auto task = task_->now();
    if (!attempt_.is_null() && task["attempt"] != attempt_) {
      attempt_ = nullptr;
      haltChild();
    }
    if (task["status"] == "aborted") return BT::NodeStatus::FAILURE;
    if (attempt_.is_null()) {
      if (task["status"] != "running") return BT::NodeStatus::RUNNING;
      const auto entered = task_->send({{"op", "enter"}, {"phase", name()}});
      if (entered["ok"] != true) return BT::NodeStatus::RUNNING;
      attempt_ = entered["task"]["attempt"];
    }
    const auto status = child_node_->executeTick();
    if (status == BT::NodeStatus::RUNNING) return status;
    const bool ok = status != BT::NodeStatus::FAILURE;
    const auto reply = task_->send({{"op", "result"}, {"attempt", attempt_}, {"ok", ok}});
    attempt_ = nullptr;
    resetChild();
    return reply["ok"] == true ? status : BT::NodeStatus::RUNNING;  // a takeover came first
  }

  MemoryTask* task_;
  MemoryTask::Json attempt_;
};

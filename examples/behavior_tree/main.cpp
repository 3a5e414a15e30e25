// Usage: follow_tree TASK_ID. Kill it, and run it again with the same id: it goes on where it was.
#include <behaviortree_cpp/bt_factory.h>

#include <iostream>

#include "memory_phase.hpp"

static const char* const kTree = R"(
<root BTCPP_format="4">
  <BehaviorTree ID="Deliver">
    <Sequence>
      <Phase name="walk"><Sleep msec="2000"/></Phase>
      <RetryUntilSuccessful num_attempts="3">
        <Phase name="grasp"><Grasp/></Phase>
      </RetryUntilSuccessful>
      <Phase name="hand_over"><Sleep msec="2000"/></Phase>
    </Sequence>
  </BehaviorTree>
</root>)";

int main(int argc, char** argv) {
  const auto arguments = rclcpp::init_and_remove_ros_arguments(argc, argv);
  int status = 1;
  try {
    MemoryTask task("deliver", arguments.size() > 1 ? arguments[1] : "deliver-1");
    BT::BehaviorTreeFactory factory;
    factory.registerNodeType<Phase>("Phase", &task);
    factory.registerSimpleAction("Grasp", [tries = 0](BT::TreeNode&) mutable {
      return ++tries > 1 ? BT::NodeStatus::SUCCESS : BT::NodeStatus::FAILURE;
    });
    auto tree = factory.createTreeFromText(kTree);
    auto outcome = BT::NodeStatus::RUNNING;
    while (rclcpp::ok() && (outcome = tree.tickOnce()) == BT::NodeStatus::RUNNING) {
      tree.sleep(std::chrono::milliseconds(20));
    }
    if (rclcpp::ok()) {
      task.send({{"op", "finish"}, {"ok", outcome == BT::NodeStatus::SUCCESS}});
      std::cout << task.now()["status"] << std::endl;
      status = outcome != BT::NodeStatus::SUCCESS;
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << std::endl;
  }
  rclcpp::shutdown();
  return status;
}

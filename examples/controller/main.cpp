// A 1 kHz loop that reports a task, and a loss of balance in it.
#include <memory_layer/reporter.hpp>

using memory_layer::Report;
using memory_layer::Source;
using memory_layer::Type;

int main(int argc, char** argv) {
  rclcpp::init(argc, argv);
  {
    memory_layer::Reporter reporter;
    memory_layer::Connection connection(reporter);

    reporter.send(Report::start("stand"));
    reporter.send(Report::enter("balance").value("gain", 40.0));
    rclcpp::WallRate rate(1000);
    for (double tilt = 0; rclcpp::ok(); tilt += 0.001, rate.sleep()) {
      if (tilt > 0.5) {
        reporter.send(Report::event(Type::alarm, Source::controller, "balance")
                          .code("tilt")
                          .message("the \"torso\" leans too far")
                          .value("tilt", tilt));
        reporter.send(Report::result(false).code("lost_balance"));
        reporter.send(Report::finish(false));
        break;
      }
    }
  }  // the connection waits here for its last reports, so it must end before ROS does
  rclcpp::shutdown();
}

# With ROS sourced: cmake -S . -B build && cmake --build build && build/follow_tree order-7
cmake_minimum_required(VERSION 3.16)
project(follow_tree C CXX)

find_package(behaviortree_cpp REQUIRED)
find_package(rclcpp REQUIRED)
find_package(std_msgs REQUIRED)

add_executable(follow_tree main.cpp)
target_compile_features(follow_tree PRIVATE cxx_std_17)
# ROS's build of BehaviorTree.CPP and the plain one name their target differently.
if(TARGET BT::behaviortree_cpp)
  target_link_libraries(follow_tree PRIVATE BT::behaviortree_cpp)
else()
  target_link_libraries(follow_tree PRIVATE behaviortree_cpp::behaviortree_cpp)
endif()
target_link_libraries(follow_tree PRIVATE rclcpp::rclcpp ${std_msgs_TARGETS})

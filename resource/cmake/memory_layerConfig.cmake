# find_package(memory_layer) gives the target memory_layer::reporter: the header, with rclcpp.
include(CMakeFindDependencyMacro)
find_dependency(rclcpp)
find_dependency(std_msgs)

get_filename_component(memory_layer_INCLUDE_DIRS "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
set(memory_layer_TARGETS memory_layer::reporter)  # for ament_target_dependencies

if(NOT TARGET memory_layer::reporter)
  add_library(memory_layer::reporter INTERFACE IMPORTED)
  set_target_properties(memory_layer::reporter PROPERTIES
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_INCLUDE_DIRECTORIES "${memory_layer_INCLUDE_DIRS}"
    INTERFACE_LINK_LIBRARIES "rclcpp::rclcpp;${std_msgs_TARGETS}")
endif()

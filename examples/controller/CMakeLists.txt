# With your workspace sourced: cmake -S . -B build && cmake --build build && build/controller
cmake_minimum_required(VERSION 3.16)
project(controller C CXX)

find_package(memory_layer REQUIRED)

add_executable(controller main.cpp)
target_link_libraries(controller PRIVATE memory_layer::reporter)

# One file, two builds: scikit-build-core runs it against the ROS wheels (SKBUILD), colcon against an installed ROS.
cmake_minimum_required(VERSION 3.20)
project(campus_courier)

include(cmake/ros_wheels.cmake)
find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(action_msgs REQUIRED)
drop_stale_wheel_includes()

if(SKBUILD)
  add_subdirectory(interfaces/upstream/tf2_msgs)  # the wheels lack it
endif()

find_package(rosidl_default_generators REQUIRED)
set(interfaces "${CMAKE_CURRENT_SOURCE_DIR}/interfaces")
file(GLOB definitions RELATIVE ${interfaces} ${interfaces}/msg/* ${interfaces}/srv/* ${interfaces}/action/*)
list(TRANSFORM definitions PREPEND "${interfaces}:")
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES geometry_msgs std_msgs)

if(NOT SKBUILD)
  ament_python_install_package(courier PACKAGE_DIR src/courier)
endif()
install(DIRECTORY config launch worlds DESTINATION share/${PROJECT_NAME})
ament_package()

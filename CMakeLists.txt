# One file, two builds: scikit-build-core runs it against the ROS wheels (SKBUILD), colcon against an installed ROS.
cmake_minimum_required(VERSION 3.20)
project(campus_courier)
include(cmake/interfaces.cmake)

if(SKBUILD)  # the wheels lack these
  add_subdirectory(interfaces/upstream/tf2_msgs)
  # nav2_msgs finds this one as a package, so it must be built and installed before that is configured.
  install_now(${PROJECT_SOURCE_DIR}/interfaces/upstream/geographic_msgs)
  add_subdirectory(interfaces/upstream/nav2_msgs)
endif()
generate_interfaces(${PROJECT_SOURCE_DIR}/interfaces)

if(NOT SKBUILD)
  include(cmake/colcon_install.cmake)
endif()
install(DIRECTORY config launch worlds DESTINATION share/${PROJECT_NAME})
# An installed package has no checkout to ask, so `courier --version` reads this.
execute_process(COMMAND git --git-dir .git rev-parse --short HEAD WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  OUTPUT_FILE ${CMAKE_CURRENT_BINARY_DIR}/COMMIT ERROR_QUIET)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/COMMIT DESTINATION share/${PROJECT_NAME} OPTIONAL)
ament_package()

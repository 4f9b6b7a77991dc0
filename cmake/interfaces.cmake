include(${CMAKE_CURRENT_LIST_DIR}/ros_wheels.cmake)
find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(action_msgs REQUIRED)
drop_stale_wheel_includes()
find_package(rosidl_default_generators REQUIRED)

# Generates the messages, services and actions under `folder`. Any further arguments are packages that they use.
macro(generate_interfaces folder)
  file(GLOB definitions CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/msg/* ${folder}/srv/* ${folder}/action/*)
  list(TRANSFORM definitions PREPEND "${folder}:")
  rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES geometry_msgs std_msgs ${ARGN})
  ament_export_dependencies(rosidl_default_runtime)

  # CMAKE_UNITY_BUILD compiles each library's many small files as one, which is quicker. These two cannot be joined.
  set_target_properties(
    ${PROJECT_NAME}__rosidl_generator_c ${PROJECT_NAME}__rosidl_typesupport_introspection_cpp PROPERTIES UNITY_BUILD OFF)
endmacro()

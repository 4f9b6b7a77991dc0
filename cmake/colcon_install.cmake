# What pip would otherwise install: the Python package and the `courier` command.
ament_python_install_package(courier PACKAGE_DIR ${PROJECT_SOURCE_DIR}/src/courier)
configure_file(cmake/courier.in bin/courier @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/bin/courier DESTINATION bin)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/bin/courier DESTINATION lib/${PROJECT_NAME})  # for `ros2 run`

# `ros2 launch` runs on the system's Python, which knows nothing of the virtual environment that holds our
# dependencies. So sourcing the install puts that environment on the path.
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c "import sys, site; print(site.getsitepackages()[0] * (sys.prefix != sys.base_prefix))"
  OUTPUT_VARIABLE dependencies OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
if(dependencies)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/dependencies.dsv "prepend-non-duplicate;PYTHONPATH;${dependencies}\n")
  ament_environment_hooks(${CMAKE_CURRENT_BINARY_DIR}/dependencies.dsv)
endif()

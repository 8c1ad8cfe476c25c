# Checks both the status and the output, which a test's properties alone cannot.
cmake_path(GET host FILENAME name)
execute_process(COMMAND ${host} ${name}.safetensors OUTPUT_VARIABLE output
                COMMAND_ERROR_IS_FATAL ANY)
if(NOT output MATCHES "cancelled the first run.*\"update\".*log-likelihood: -(2\\.[89]|3\\.)")
  message(FATAL_ERROR "${name} printed:\n${output}")
endif()

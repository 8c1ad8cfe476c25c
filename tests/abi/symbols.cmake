# The library exports all that version 1 did and nothing but rbm_*. A built-in plugin exports its
# entry point alone, and needs only the C and C++ runtimes.
function(exported file out)
  execute_process(COMMAND ${nm} --dynamic --defined-only --format=posix ${file}
                  OUTPUT_VARIABLE lines COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[ @][^\n]*\n" ";" names "${lines}")
  set(${out} ${names} PARENT_SCOPE)
endfunction()

exported(${library} names)
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/v1/symbols.txt lost)
list(REMOVE_ITEM lost ${names})
list(FILTER names EXCLUDE REGEX "^rbm_")
if(lost OR names)
  message(SEND_ERROR "${library} lacks [${lost}] and should not export [${names}]")
endif()

file(GLOB files ${plugins}/*.so)
if(NOT files)
  message(SEND_ERROR "${plugins} holds no plugins")
endif()
foreach(file ${files})
  exported(${file} names)
  execute_process(COMMAND ${readelf} --dynamic ${file} OUTPUT_VARIABLE table
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "NEEDED[^\n]*" needed "${table}")
  list(FILTER needed EXCLUDE REGEX "lib(c|m|gcc_s|stdc\\+\\+|[a-z]+san)\\.so|ld-linux")
  if(needed OR NOT names STREQUAL "rbm_plugin_entry")
    message(SEND_ERROR "${file} exports [${names}] and has [${needed}]")
  endif()
endforeach()
